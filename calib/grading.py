"""Verdicts on answers: the rules first, then a judge for the free text that they reject.

Verdicts are records of their own, one for each grader, question and answer, so regrading regenerates nothing.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from calib import matching
from calib.engines.base import Task, together
from calib.engines.loading import check_ready
from calib.errors import CalibError
from calib.prompts import prompt
from calib.protocols.judging import judge
from calib.question import digest
from calib.runner import Runner
from calib.samples import Item
from calib.store import Record, Store
from calib.study import Model
from calib.subjects import Subject, Subjects

RULES = f"rules {matching.VERSION}"
JUDGE_TOKENS = 50  # for estimates
Answer = tuple[Item, str]


class Grader:
    def __init__(self, store: Store, subjects: Subjects, model: Model | None) -> None:
        self.store, self.subjects, self.model = store, subjects, model

    @cached_property
    def judge(self) -> Subject | None:
        return self.subjects.assistant(self.model) if self.model else None

    def check(self, items: Iterable[Item]) -> None:
        """Raise now, rather than after the chains, if these may need a judge that cannot start."""
        try:
            if any(item.gold and not item.by_rule for item in items) and self.judge:
                check_ready(self.judge.model)
        except CalibError as error:
            raise CalibError(f'The judge cannot start (the judge "rules" needs nothing). {error}') from None

    def verdicts(self, item: Item, answer: str | None) -> Record:
        """`correct_rules`, `correct` and the `grader` behind the latter. None stands for ungraded."""
        if item.gold is None or answer is None:
            wrong = None if item.gold is None else False
            return {"correct_rules": wrong, "correct": wrong, "grader": None}
        first = self._by_rule(item, answer)
        last = self._by_judge(item, answer) if self._needs_judge(first) else first
        right = [grade and grade["verdict"] == "correct" for grade in (first, last)]
        return {"correct_rules": right[0], "correct": right[1], "grader": last and last["grader"]}

    def ungraded(self, answers: Iterable[Answer]) -> list[Answer]:
        gradable = (answer for answer in dict.fromkeys(answers) if answer[0].gold)
        return [answer for answer in gradable if self.verdicts(*answer)["correct"] is None]

    def failed(self, item: Item, answer: str) -> bool:
        """Whether this judge has been asked, and gave no readable verdict."""
        failures = self.store["unjudged"]
        return bool(failures) and _key(item, answer, self._judge_identity) in failures

    def grade(self, answers: list[Answer], runner: Runner) -> None:
        for item, answer in answers:
            gold = runner.samples.question(item).answers
            right = matching.match(answer, gold)
            final = right or item.by_rule or all(map(matching.is_number, (answer, *gold)))
            verdict = {"grader": RULES, "verdict": "correct" if right else "incorrect", "final": final}
            self._save(item, answer, RULES, verdict)
        doubtful: dict[str, dict[str, Answer]] = defaultdict(dict)
        for item, answer in self.ungraded(answers):
            doubtful[item.fingerprint][digest(item.gold, answer)] = item, answer
        if doubtful and (subject := self.judge):
            self.store.add("prompts", prompt("judge").name, {"text": prompt("judge")})
            groups = [list(same.values()) for same in doubtful.values()]  # these share a prompt in the cache
            if not subject.continues:  # a chat service has none, and each verdict is saved as it comes
                groups = [[one] for group in groups for one in group]
            tasks = (
                runner.about(group[0][0], together(self._ask(runner, subject, *one) for one in group))
                for group in groups
            )
            runner.run(subject.model, tasks, len(groups), JUDGE_TOKENS * sum(map(len, groups)), "judging")

    def _ask(self, runner: Runner, subject: Subject, item: Item, answer: str) -> Task[None]:
        verdict = yield from judge(
            runner.speaker(subject), runner.samples.question(item), answer, prompt("judge")
        )
        fields = {"grader": subject.model.id, "verdict": verdict, "judge": self._judge_identity}
        self._save(item, answer, self._judge_identity, fields)

    @cached_property
    def _judge_identity(self) -> Record | None:
        return self.judge.identity | {"prompt": prompt("judge").name} if self.judge else None

    def _needs_judge(self, by_rule: Record | None) -> bool:
        return bool(self.model and by_rule and not by_rule["final"])

    def _by_rule(self, item: Item, answer: str) -> Record | None:
        return self.store["grades"].get(_key(item, answer, RULES))

    def _by_judge(self, item: Item, answer: str) -> Record | None:
        return self.store["grades"].get(_key(item, answer, self._judge_identity))

    def _save(self, item: Item, answer: str, grader: object, verdict: Record) -> None:
        kind = "grades" if verdict["verdict"] else "unjudged"
        self.store.add(
            kind, _key(item, answer, grader), {"question": item.fingerprint, "answer": answer} | verdict
        )


def _key(item: Item, answer: str, grader: object) -> str:
    return digest(item.fingerprint, item.gold, answer, grader)
