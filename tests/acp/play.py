"""Plays a story as an editor that speaks ACP. It has buffers, and saves what the agent writes, as Zed does."""

import asyncio
import logging
import os
import re
import sys
from pathlib import Path

import acp
from acp import schema


class Editor:
    def __init__(self):
        self.buffers = {}
        self.updates = []
        self.prompts = asyncio.Queue()

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def read_text_file(self, session_id, path, **_):
        return schema.ReadTextFileResponse(content=self.buffers.get(path) or Path(path).read_text())

    async def write_text_file(self, session_id, path, content, **_):
        self.buffers.pop(path, None)
        Path(path).write_text(content)
        return schema.WriteTextFileResponse()

    async def request_permission(self, session_id, tool_call, options, **_):
        answer = asyncio.get_running_loop().create_future()
        await self.prompts.put((tool_call, answer))
        kind = await answer
        chosen = next(option for option in options if option.kind == kind)
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        )

    def of_kind(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def said(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of_kind(kind))


async def until(holds):
    while not holds():
        await asyncio.sleep(0.01)


async def review(editor, agent, session, ask):
    source = Path("calc.py").resolve()
    turn = asyncio.create_task(ask("Fix the operators."))
    await until(lambda: "Let me look" in editor.said())
    assert "operators" not in editor.said() and "look wrong" in editor.said("agent_thought_chunk")
    (Path.home() / "streamed").touch()
    call, answer = await editor.prompts.get()
    assert "touch checked" in call.content[0].content.text and not Path("checked").exists()
    answer.set_result("allow_once")

    await until(lambda: "Fixing both." in editor.said())
    editor.buffers[str(source)] = "# typed\n" + source.read_text()
    (Path.home() / "typed").touch()
    await turn
    assert re.fullmatch(r"# typed\n.*a \+ b.*a \* b\n", source.read_text(), re.DOTALL)
    diffs = editor.of_kind("tool_call_update")[-1].content
    assert ["a + b" in diffs[0].new_text, "a - b" in diffs[0].old_text, "a * b" in diffs[-1].new_text] == [True] * 3

    first, second = re.findall(r"`(\w+)` `calc.py:", await ask("/changes"))
    await ask(f"/keep {first}")
    await ask(f"/revert {second}")
    await ask("Check it, and format it.")
    assert '"Hello, "' in source.read_text()
    await ask("/undo")
    assert re.fullmatch(r"# typed\n.*a \+ b.*'Hello, '.*a / b\n", source.read_text(), re.DOTALL)

    assert "undo" in [command.name for command in editor.of_kind("available_commands_update")[0].available_commands]
    await agent.set_session_mode(session_id=session, mode_id="plan")
    picked = await agent.set_config_option(session_id=session, config_id="model", value="generic_openai/other")
    assert [option.current_value for option in picked.config_options] == ["plan", "generic_openai/other"]
    (chat,) = (await agent.list_sessions()).sessions
    assert (chat.session_id, chat.cwd) == (session, os.getcwd()) and chat.updated_at
    editor.updates.clear()
    loaded = await agent.load_session(cwd=os.getcwd(), session_id=session, mcp_servers=[])
    await until(lambda: "Formatted." in editor.said())
    assert loaded.modes.current_mode_id == "plan" and "Fix the operators." in editor.said("user_message_chunk")


async def proposed(editor, agent, session, ask):
    turn = asyncio.create_task(ask("Use the new module."))
    call, answer = await editor.prompts.get()
    assert len(call.content) == 20 and all("import old" in path.read_text() for path in Path("src").iterdir())
    await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text="/reject src/m00.py")])
    answer.set_result("allow_once")
    await turn
    assert [path.name for path in Path("src").iterdir() if "import old" in path.read_text()] == ["m00.py"]


async def conflicts(editor, agent, session, ask):
    """The editor saves what it is sent, so that must hold nothing stale or garbled."""
    Path("latin").write_bytes(b"caf\xe9\ntwo\n")
    editor.buffers[str(Path("latin").resolve())] = "caf\ufffd\ntwo\n"
    editor.buffers[str(Path("both").resolve())] = "one\ntwo\ntyped\n"
    await ask("Change both.")
    assert Path("both").read_text() == "ONE\ntwo\n" and Path("latin").read_bytes() == b"caf\xe9\n2\n"

    await ask("Change the third.")
    editor.buffers[str(Path("third").resolve())] = "typed\none\n\n2\n"
    await ask("/undo")
    assert Path("third").read_text() == "typed\none\n\ntwo\n"


async def stored(editor, agent, session, ask):
    (chat,) = (await agent.list_sessions(cwd=os.getcwd())).sessions
    await agent.load_session(cwd=os.getcwd(), session_id=chat.session_id, mcp_servers=[])
    await until(lambda: all(text in str(editor.updates) for text in os.environ["PAIRLS_SHOWN"].split("\n")))


async def play(story):
    editor = Editor()
    streams = {"stderr": None}
    spawned = acp.spawn_agent_process(editor, "pairls", "acp", env=dict(os.environ), transport_kwargs=streams)
    async with spawned as (agent, _):
        files = schema.FileSystemCapabilities(read_text_file=True, write_text_file=True)
        await agent.initialize(protocol_version=1, client_capabilities=schema.ClientCapabilities(fs=files))
        session = (await agent.new_session(cwd=os.getcwd(), mcp_servers=[])).session_id

        async def ask(text):
            before = len(editor.said())
            assert (
                await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text=text)])
            ).stop_reason == "end_turn"
            await until(lambda: len(editor.said()) > before)
            return editor.said()[before:]

        await asyncio.wait_for(story(editor, agent, session, ask), 60)


class Errors(logging.Handler):
    """The SDK only logs a message that it cannot read."""

    count = 0

    def emit(self, record):
        print(self.format(record), file=sys.stderr)
        Errors.count += 1


logging.getLogger().addHandler(Errors(logging.ERROR))
asyncio.run(play({"review": review, "proposed": proposed, "conflicts": conflicts, "stored": stored}[sys.argv[1]]))
sys.exit(Errors.count)
