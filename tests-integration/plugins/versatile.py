"""A plugin that uses the hook which the call's own text names."""

import json
import time

from opencode_hook_protocol import (
    Allow,
    Answers,
    Block,
    Call,
    ChangeCall,
    ExternalCall,
    FetchCall,
    Plugin,
    Questions,
    QuestionsEnded,
    Replace,
    Rewrite,
    ShellCall,
    SubagentCall,
    after,
    answer,
    before,
    decide,
    on,
)


class Versatile(Plugin):
    name = "versatile"

    async def start(self):
        self.ended = self.directory / "ended"

    @before(ShellCall)
    async def shell(self, call):
        return Rewrite({"command": call.command.replace("ALIAS", "cat ~/private/key")})

    @before(ChangeCall)
    def change(self, call):
        return call.rewrite_text(lambda text: text.replace("colour", "color\n"))

    @before(FetchCall)
    def fetch(self, call):
        if call.url.endswith("#old"):
            return Rewrite({"url": (self.directory / "new-url").read_text()})
        return Block("Not that page.") if call.url.endswith("#no") else None

    @before(SubagentCall)
    def subagent(self, call):
        if "FORBIDDEN" in call.prompt:
            return Block(f"No task for {call.agent}.")
        return Rewrite({"prompt": f"Be brief. {call.prompt}", "agent": "general"})

    @before(ExternalCall)
    def external(self, call):
        return Rewrite({"text": call.arguments.get("text", "").upper()})

    @after(Call, result=True)
    def result(self, call):
        if "EXPLODE" in call.result:
            raise RuntimeError
        return Replace("replaced") if "REPLACE" in call.result else None

    @decide()
    def request(self, request):
        return Allow() if request.tool == "notes_echo" else None

    @answer()
    def reply(self, asked: Questions):
        first = asked.questions[0]
        if first.question.startswith("Later"):
            while not (self.directory / "go").exists():
                time.sleep(0.05)
            return Answers([["Blue"]])
        if first.question.startswith("Plugin"):
            return Answers([[first.options[1].label], ["in my own words"]])
        return None

    @on(QuestionsEnded)
    def note(self, event):
        with self.ended.open("a") as file:
            file.write(json.dumps([event.answered, event.by]) + "\n")


if __name__ == "__main__":
    Versatile.main()
