"""Writes a target's first corpus from the fixtures, and a dictionary of the strings in the code under test."""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
AGENT = 'resource "aws_bedrockagent_agent" "a" {\n  agent_name = %s\n}\n'
# What breaks arithmetic, and offsets that count bytes.
EDGES = ["é", "İ", "\u00a0", "\u2028", "\ufeff", "𝄞", "\\ud800", "-1", "1e308", "-1e999", "nan", str(2**63), str(2**64 - 1)]


def files(*patterns):
    return sorted(path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file())


def strings(*patterns):
    for path in files(*patterns):
        for raw, plain in re.findall(r"""'\\?.'|//[^\n]*|r#"(.*?)"#|"((?:[^"\\]|\\.)*)\"""", path.read_text(), re.DOTALL):
            yield raw or plain.replace("\\n", "\n").replace('\\"', '"').replace("\\\\", "\\")


def named(name, text):
    return f"==> {name} <==\n{text}\n"


def folder(path):
    return "".join(named(file.relative_to(path), file.read_text()) for file in sorted(path.rglob("*.*")) if file.is_file())


def notebook(text):
    cells = [{"cell_type": "code", "source": cell.splitlines(True), "outputs": []} for cell in text.split("\n\n\n")]
    return named("a.ipynb", json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": "python"}}}))


def code():
    for path in files("fixtures/analysis/*", "fixtures/rules/*", "fixtures/libraries/*/*"):
        yield named("a" + path.suffix, path.read_text())
    yield from (folder(path) for path in ROOT.glob("fixtures/analysis/*") if path.is_dir())
    for text in strings("tests/it/limits.rs", "tests/it/sources.rs", "src/syntax/lower/repair.rs", "src/base/source/notebook.rs"):
        yield from (text, named("a.ts", text), named("a.tsx", text), notebook(text))
    for encoding in ["utf-16", "utf-16-be", "shift_jis"]:
        yield "# coding: shift_jis\nname = '表'\n".encode(encoding)


def terraform():
    yield from map(folder, ROOT.glob("fixtures/terraform/*/"))
    yield from (path.read_text() for path in files("fixtures/terraform/**/*.tf"))
    for text in strings("tests/it/terraform*.rs"):
        yield from (text + "\n" + AGENT % "local.a", AGENT % text) if len(text) > 12 else ()
    agent = {"type": "aws_bedrockagent_agent", "name": "a", "address": "aws_bedrockagent_agent.a", "mode": "managed"}
    plan = {
        "format_version": "1.2",
        "planned_values": {"root_module": {"resources": [{**agent, "values": {"agent_name": "a"}}]}},
        "resource_changes": [{**agent, "change": {"actions": ["create"], "after_unknown": {"id": True}}}],
        "configuration": {"root_module": {"resources": [{**agent, "expressions": {"id": {"references": ["var.a"]}}}]}},
    }
    yield AGENT % "var.a" + named("plan.json", json.dumps(plan))
    yield named("a.tf.json", json.dumps({"resource": {agent["type"]: {"a": {"agent_name": '${upper("a")}'}}}}))


def declarations():
    for path in files("fixtures/declarations/*", "fixtures/**/stoa-declared.toml"):
        yield path.read_text().replace("000000000000", "5b7f3a07618f")
    yield from (f'version = 1\n[agents."5b7f3a07618f"]\n{text}\n' for text in strings("tests/it/declarations.rs"))


def traces():
    witness = named("audit.log", (ROOT / "fixtures/runtime/audit.log").read_text())
    for path in files("fixtures/runtime/**/*.jsonl"):
        yield path.read_text() + witness
        yield from path.read_text().splitlines()
    yield json.dumps(json.loads(files("fixtures/runtime/*/traces/*")[0].read_text().splitlines()[0]), indent=1)
    yield folder(ROOT / "fixtures/runtime/transcripts")
    span = {"trace_id": "t", "span_id": "1", "parent_span_id": "0", "agent_id": "a" * 12, "capability": "payment_access"}
    span |= {"start_ts": "2026-07-01T10:00:00Z", "end_ts": "2026-07-01T10:00:01.5+01:00", "status": "ok"}
    span |= {"amount": {"amount": 900, "currency": "USD"}}
    for kind in ["action", "approval", "tool_call", "llm_call", "agent_run", "delegation"]:
        yield '{"kind":"header","schema":"stoa-trace/1.0"}\n' + json.dumps({"kind": kind, **span})


def suppressions():
    for text in strings("tests/it/*.rs"):
        if "stoa: ignore" in text:
            yield from (text, notebook(text), *(named("a." + ending, text) for ending in ["ts", "tsx", "tf", "yaml"]))


def codeowners():
    yield from (text for text in strings("src/input/git/codeowners.rs", "tests/it/git.rs") if "@" in text)


TARGETS = {
    "code": (code, "src/syntax/lower/**/*.rs", "src/base/source/*.rs", "src/analysis/flow/*.rs"),
    "terraform": (terraform, "src/discover/terraform/**/*.rs"),
    "declarations": (declarations, "src/input/declared/*.rs"),
    "traces": (traces, "src/assess/runtime/**/*.rs"),
    "suppressions": (suppressions, "src/scan/findings/suppression.rs"),
    "codeowners": (codeowners, "src/input/git/codeowners.rs"),
}

if __name__ == "__main__":
    target, work = sys.argv[1], Path(sys.argv[2])
    if target not in TARGETS:
        sys.exit(f"no target is named {target}; choose one of {', '.join(TARGETS)}")
    seeds, *sources = TARGETS[target]
    (work / "corpus").mkdir(parents=True)
    for index, seed in enumerate(seeds()):
        (work / "corpus" / f"seed-{index}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
    words = sorted({word.encode() for word in [*strings(*sources), *EDGES] if 0 < len(word.encode()) <= 48})
    (work / "dictionary").write_text("".join('"{}"\n'.format("".join(f"\\x{byte:02x}" for byte in word)) for word in words))
