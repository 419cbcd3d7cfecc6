//! Windows's jobs, processes, pipes and files.

use std::{
    io,
    os::windows::{
        ffi::OsStrExt,
        io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle},
    },
    path::Path,
    ptr::{null, null_mut},
};

use windows_sys::Win32::{
    Foundation::{HANDLE, HANDLE_FLAG_INHERIT, INVALID_HANDLE_VALUE, SetHandleInformation, WAIT_TIMEOUT},
    Security::{GetLengthSid, GetTokenInformation, SECURITY_MAX_SID_SIZE, TOKEN_QUERY, TOKEN_USER, TokenUser},
    Storage::FileSystem::{GetDiskFreeSpaceExW, REPLACEFILE_IGNORE_MERGE_ERRORS, ReplaceFileW},
    System::{
        Console::FlushConsoleInputBuffer,
        Diagnostics::ToolHelp::{
            CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
        },
        JobObjects::{
            AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
            JOB_OBJECT_LIMIT_PROCESS_MEMORY, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
            JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
            JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
        },
        Pipes::{GetNamedPipeClientProcessId, GetNamedPipeServerProcessId},
        Threading::{
            GetCurrentProcess, OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE,
            WaitForSingleObject,
        },
    },
};

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The standard library does not give out the thread of a process that it has started.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

fn checked(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// The handle must be a new one, or stand for a failure.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    checked((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: It is open, and nothing else owns it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}

/// Some processes, and all that they start. They are killed when this is dropped, or when pairls is killed.
pub(crate) struct Job(OwnedHandle);

impl Job {
    pub(crate) fn new(max_bytes_each: Option<usize>) -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION {
            ProcessMemoryLimit: max_bytes_each.unwrap_or(0),
            ..Default::default()
        };
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | max_bytes_each.map_or(0, |_| JOB_OBJECT_LIMIT_PROCESS_MEMORY);
        // SAFETY: Both arguments may be null, and the handle is new.
        let job = unsafe { owned(CreateJobObjectW(null(), null())) }?;
        let (kind, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: The limits have the type and size that are named.
        checked(unsafe { SetInformationJobObject(job.as_raw_handle(), kind, (&raw const limits).cast(), size) })?;
        Ok(Self(job))
    }

    /// Takes in a process that was started suspended, and so has started no other, and lets it run.
    pub(crate) fn adopt(&self, child: &tokio::process::Child) -> io::Result<()> {
        let process = child.raw_handle().ok_or(io::ErrorKind::NotFound)?;
        // SAFETY: Both handles are open while they are borrowed.
        checked(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process) })?;
        // SAFETY: The same.
        if unsafe { NtResumeProcess(process) } < 0 { Err(io::Error::other("it cannot be resumed")) } else { Ok(()) }
    }

    /// For the rest of this process's life.
    pub(crate) fn join(self) -> io::Result<()> {
        let job = std::mem::ManuallyDrop::new(self);
        // SAFETY: Neither handle is ever closed.
        checked(unsafe { AssignProcessToJobObject(job.0.as_raw_handle(), GetCurrentProcess()) })
    }

    pub(crate) fn has_processes(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (job, kind, size) = (self.0.as_raw_handle(), JobObjectBasicAccountingInformation, size_of_val(&counts));
        // SAFETY: The counts have the type and size that are named.
        unsafe { QueryInformationJobObject(job, kind, (&raw mut counts).cast(), size as u32, null_mut()) };
        counts.ActiveProcesses > 0
    }

    pub(crate) fn kill(&self) {
        // SAFETY: The handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}

pub(crate) fn is_running(id: u32) -> bool {
    // SAFETY: The handle is new.
    let process = unsafe { owned(OpenProcess(PROCESS_SYNCHRONIZE, 0, id)) };
    // SAFETY: The handle is open.
    process.is_ok_and(|process| unsafe { WaitForSingleObject(process.as_raw_handle(), 0) } == WAIT_TIMEOUT)
}

pub(crate) fn parent_of(id: u32) -> io::Result<u32> {
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..PROCESSENTRY32W::default() };
    // SAFETY: The handle is new, and the entry states its own size.
    unsafe {
        let all = owned(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0))?;
        checked(Process32FirstW(all.as_raw_handle(), &mut entry))?;
        while entry.th32ProcessID != id {
            checked(Process32NextW(all.as_raw_handle(), &mut entry))?;
        }
    }
    Ok(entry.th32ParentProcessID)
}

/// The security identifier of the user whose process it is.
pub(crate) fn user_of(id: u32) -> io::Result<Vec<u8>> {
    #[repr(C)]
    struct User(TOKEN_USER, [u8; SECURITY_MAX_SID_SIZE as usize]);

    let (mut token, mut user, size) = (null_mut(), User(TOKEN_USER::default(), [0; _]), size_of::<User>() as u32);
    // SAFETY: Both handles are new. The system writes the identifier into `user`, and points to it there.
    unsafe {
        let process = owned(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, id))?;
        checked(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token))?;
        checked(GetTokenInformation(owned(token)?.as_raw_handle(), TokenUser, (&raw mut user).cast(), size, &mut 0))?;
        Ok(std::slice::from_raw_parts(user.0.User.Sid.cast(), GetLengthSid(user.0.User.Sid) as usize).to_vec())
    }
}

pub(crate) fn client_of(pipe: BorrowedHandle) -> io::Result<u32> {
    let mut id = 0;
    // SAFETY: The handle is open.
    checked(unsafe { GetNamedPipeClientProcessId(pipe.as_raw_handle(), &mut id) }).map(|()| id)
}

pub(crate) fn server_of(pipe: BorrowedHandle) -> io::Result<u32> {
    let mut id = 0;
    // SAFETY: The handle is open.
    checked(unsafe { GetNamedPipeServerProcessId(pipe.as_raw_handle(), &mut id) }).map(|()| id)
}

/// Whether the processes that are started from now on get this handle too.
pub(crate) fn set_inherited(handle: BorrowedHandle, is_inherited: bool) -> io::Result<()> {
    // SAFETY: The handle is open.
    checked(unsafe { SetHandleInformation(handle.as_raw_handle(), HANDLE_FLAG_INHERIT, is_inherited.into()) })
}

pub(crate) fn flush_console(input: BorrowedHandle) -> io::Result<()> {
    // SAFETY: The handle is open.
    checked(unsafe { FlushConsoleInputBuffer(input.as_raw_handle()) })
}

pub(crate) fn free_bytes(folder: &Path) -> io::Result<u64> {
    let mut free = 0;
    // SAFETY: The name ends in a NUL, and the other counts may be null.
    checked(unsafe { GetDiskFreeSpaceExW(wide(folder).as_ptr(), &mut free, null_mut(), null_mut()) }).map(|()| free)
}

/// Unlike a rename, it keeps the old file's access rights, attributes and other streams.
pub(crate) fn replace_file(old: &Path, new: &Path) -> io::Result<()> {
    let (old, new) = (wide(old), wide(new));
    // SAFETY: The names end in a NUL, and the rest may be null.
    checked(unsafe {
        ReplaceFileW(old.as_ptr(), new.as_ptr(), null(), REPLACEFILE_IGNORE_MERGE_ERRORS, null(), null())
    })
}
