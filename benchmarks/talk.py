"""Invented conversations, for the corpora that are not made of real sessions."""

import random
import string
from collections.abc import Iterator
from itertools import accumulate

Turn = tuple[str, str]
"""A role, which is ``user``, ``assistant`` or ``tool``, and a text."""

_ENGLISH = (
    "The {} fails when {} is called before the {} has loaded, and I cannot see why.",
    "Let me read how `{}` passes the {} to src/{}.ts first.",
    "The root cause is that {} keeps a stale {} after each {}.",
    "I fixed it by moving the {} check into `{}`, next to the {}.",
    "Error: cannot resolve {} from {} in /home/dev/{}/main.py",
    "Next we should compare the {} with the {} and note what the {} does.",
    "- **{}** now takes a {} and returns the {} as it was",
    "```\nconst {} = await {}({});\n```",
    "All tests pass for {}, {} and {}.",
    "That leaves the {} as it is, since neither the {} nor the {} depends on it.",
)
_CHINESE = (
    "{}在高峰期总是超时，日志里出现 {} 错误，请帮我排查一下{}。",
    "根因是{}没有在异常分支里释放{}，所以{}一直被占用。",
    "修复方法是把{}改成{}，并且重新部署{}。",
    "我先看一下{}和{}的配置，再检查{}的调用顺序。",
    "验证：{}、{}和{}的测试全部通过。",
)
_SECRET = (
    "export API_TOKEN={secret} and then run {}",
    "It logs in to 10.4.2.17 as deploy@{}.example.com with password={secret}",
    "curl -H 'Authorization: Bearer {secret}' https://{}.internal/v1",
)
_HAN = "数据库连接池缓存队列服务网关索引线程配置日志接口模块事务节点集群路由镜像证书消息任务"


class Talk:
    def __init__(self, style: str = "english", seed: int = 1) -> None:
        self.random = rng = random.Random(seed)
        letters, lengths = (
            (_HAN, (2, 4)) if style == "chinese" else (string.ascii_lowercase, (3, 9))
        )
        self._words = [
            "".join(rng.choices(letters, k=rng.randint(*lengths))) for _ in range(20_000)
        ]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self._words) + 1)))
        self._templates = {"chinese": _CHINESE, "secrets": _ENGLISH + _SECRET}.get(style, _ENGLISH)
        self._output = self.text(4000)

    def text(self, sentences: int) -> str:
        rng = self.random
        return "".join(
            template.format(
                *rng.choices(self._words, cum_weights=self._weights, k=3),
                secret=rng.randbytes(16).hex(),
            )
            + rng.choice(" \n")
            for template in rng.choices(self._templates, k=sentences)
        )

    def turns(self, size: int, tool_output: int = 4000) -> Iterator[Turn]:
        """Yield about *size* characters. With the default *tool_output* a twentieth is prose."""
        rng = self.random
        while size > 0:
            turns = [("user", self.text(rng.randint(1, 3)))]
            for _ in range(rng.randint(1, 6)):
                start = rng.randrange(len(self._output) // 2)
                output = self._output[start : start + rng.randint(0, 2 * tool_output)]
                turns += [("tool", output)] * bool(output)
                turns.append(("assistant", self.text(rng.randint(1, 4))))
            size -= sum(len(text) for _, text in turns)
            yield from turns
