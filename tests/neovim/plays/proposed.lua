-- Twenty proposed hunks, mostly in files that are not open.

local user = require("user")

local function assert_imports(module, first, last)
  for number = first, last do
    user.finds_file(("src/m%02d.py"):format(number), ("import %s\n\nVALUE = %d\n"):format(module, number))
  end
end

user.runs("edit src/m00.py")
user.runs("Pairls ask Change the import.")
user.sees("20 proposed changes", "import new")
user.finds("getline(1)", "import old")
assert_imports("old", 0, 19)

user.runs("Pairls reject")
user.sees("19 proposed changes")
user.runs("Pairls changes")
user.finds("len(getqflist())", 19)
user.types("3G<CR>")
user.finds("[bufname(), getline(1)]", { "src/m03.py", "import old" })
user.runs("Pairls accept")
user.finds("[getline(1), len(getqflist())]", { "import new", 18 })
user.runs("write")
user.runs("Pairls accept all")
user.sees("Nineteen files")

assert_imports("old", 0, 0)
assert_imports("new", 1, 19)
user.finds("getbufinfo({'bufmodified': 1})", {})
user.finds("getqflist()", {})
