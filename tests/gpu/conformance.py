"""Runs the program in questions/ on the driver, and compares with the simulator's answers."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from . import programs
from .machine import Machine, RowFailedError

TOPICS = ("capture", "contexts", "copies", "look-ups", "process")
ANSWERS = programs.SOURCES / "questions/answers.tsv"
UNANSWERED = "no answer"


@dataclass(frozen=True)
class Answer:
    question: str
    simulated: str
    given: str
    # What a real driver may say instead, where the simulator is stricter on purpose.
    lenient: str | None

    @property
    def conforms(self) -> bool:
        return self.given in (self.simulated, self.lenient)


def ask_about(machine: Machine, topic: str) -> dict[str, str]:
    try:
        text = machine.execute([*programs.questions(machine), topic], machine.environment())
    except RowFailedError as error:
        # The answers before the failure still count.
        text = f"{error.stdout}{topic}: how the program ended\t{' '.join(str(error).split())}"
    return {line.partition("\t")[0]: line.partition("\t")[2] for line in text.splitlines()}


def ask(machine: Machine) -> list[Answer]:
    programs.build_all(machine, [programs.questions])
    given: dict[str, str] = {}
    with ThreadPoolExecutor() as pool:
        for answers in pool.map(lambda topic: ask_about(machine, topic), TOPICS):
            given.update(answers)
    compared = []
    for line in ANSWERS.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            question, simulated, *lenient = line.split("\t")
            found = given.pop(question, UNANSWERED)
            compared.append(Answer(question, simulated, found, lenient[0] if lenient else None))
    return compared + [Answer(question, UNANSWERED, text, None) for question, text in given.items()]
