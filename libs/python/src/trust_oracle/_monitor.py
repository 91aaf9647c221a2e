from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, Protocol, TypeVar, get_args, overload

from typing_extensions import Unpack

from . import wire
from ._agent import Agent
from ._api import Api
from ._calls import Call, CallOptions, say_observing
from ._connection import Connection, at, ordered_id
from ._costs import misspelt_meters
from ._decorator import name_of, wrap
from ._effects import Effect, Reporting
from ._evidence import Boundary, Outbox, Permit, Seen, Signer
from ._gate_queue import GateQueue
from ._gating import ToolOptions, check_reusable, state_call
from ._held_calls import with_approval
from ._reservations import ReservationQueue
from ._runtime import PerProcess, Work, call_back, log
from ._settings import check_names, is_observing, part_of, seconds
from ._sides import ASYNC, SYNC, Shared, Side, awaitable, blocking, drive
from ._waiting import Waiting, patience_of
from .errors import OracleError, RefusedError, misuse

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])


class PermitOptions(CallOptions, Waiting):
    pass


class RunOptions(PermitOptions, Reporting):
    pass


class GateOptions(CallOptions, total=False):
    id: str | None
    """Repeating it repeats the answer, so give each effect a new one."""
    proof: str | None
    monitor_token: str | None
    dct: Mapping[str, Any] | None


class Naming(Protocol):
    """Gives a call's attempts their ids."""

    async def make(self, ask: Callable[..., Awaitable[Permit]]) -> Permit: ...


class Monitor(Shared):
    """Gates a call before its effect, and signs evidence of it afterwards (GT §5). Any thread or task may use it.

    Args:
        identity: What `trust-oracle monitor add URI` prints, as text or parsed. Defaults to ORACLE_MONITOR.
        observe: Runs every call, and only records what the gate would have said. Defaults to ORACLE_OBSERVE.
        boundary: Where its evidence says that it stands.
        reservation_timeout: How many seconds a call waits while only other calls' reservations are in its way.
        on_undelivered: Gets evidence that could not be delivered, and the error. The default warns and keeps trying.
    """

    def __init__(
        self,
        *,
        url: str | None = None,
        identity: Mapping[str, Any] | str | bytes | None = None,
        observe: bool | None = None,
        boundary: Boundary = "in_process",
        reservation_timeout: float = 120,
        on_undelivered: Callable[[wire.EvidenceTuple, OracleError], object] | None = None,
        retries: int = 4,
        timeout: float = 15,
    ) -> None:
        if boundary not in get_args(Boundary):
            raise misuse(f"The option boundary must be one of {', '.join(get_args(Boundary))}.")
        self._signer = Signer(identity)
        self._http = Connection(url, retries, timeout, self._signer.api_key)
        self._boundary, self._on_undelivered = boundary, on_undelivered
        self._reservation_timeout = seconds("reservation_timeout", reservation_timeout)
        self._reservations = PerProcess(ReservationQueue)
        self._queue = PerProcess(GateQueue)
        self._outbox = PerProcess(lambda: Outbox(self._submit))
        self.principal = self._signer.principal
        self.api = Api(self._http)
        self.observes = is_observing(observe)
        if self.observes:
            say_observing()

    def __repr__(self) -> str:
        return f"<Monitor {self.principal}>"

    def run(self, agent: Agent, effect: Callable[[], T], **options: Unpack[RunOptions]) -> T:
        """Gate, effect, evidence. Without a permit it raises, and `effect` never runs."""
        result: T = drive(self._run(SYNC, agent, self._stated(options, RunOptions), effect, options))
        return result

    @overload
    async def arun(
        self, agent: Agent, effect: Callable[[], Awaitable[T]], **options: Unpack[RunOptions]
    ) -> T: ...
    @overload
    async def arun(self, agent: Agent, effect: Callable[[], T], **options: Unpack[RunOptions]) -> T: ...
    async def arun(self, agent: Agent, effect: Callable[[], Any], **options: Unpack[RunOptions]) -> Any:
        """As `run`, and it awaits what `effect` returns."""
        return await self._run(ASYNC, agent, self._stated(options, RunOptions), effect, options)

    @overload
    def gated(
        self, function: Function, /, *, tool: str | None = None, **options: Unpack[ToolOptions]
    ) -> Function: ...
    @overload
    def gated(
        self, /, *, tool: str | None = None, **options: Unpack[ToolOptions]
    ) -> Callable[[Function], Function]: ...
    def gated(
        self, function: Any = None, /, *, tool: str | None = None, **options: Unpack[ToolOptions]
    ) -> Any:
        """Decorates a function, so that each call goes through `run` for the current agent.

        `tool` defaults to the function's name.
        """
        check_names(options, ToolOptions)
        check_reusable(options)
        observe = self._observes(options)
        if function is None:
            return partial(self.gated, tool=tool, **options)
        if isinstance(function, str):
            raise misuse('Give the name as an option: @monitor.gated(tool="crm.query").')
        name = tool or name_of(function)

        def gate(side: Side, agent: Agent, arguments: dict[str, Any], effect: Callable[[], Any]) -> Work[Any]:
            return self._run(side, agent, state_call(options, observe, name, arguments), effect, options)

        return wrap(function, gate)

    async def _permit(self, agent: Agent, **options: Unpack[PermitOptions]) -> Permit:
        """The first step of `run`. It waits while only reservations are in the way, and can wait for approvers."""
        return await self._admit(agent, self._stated(options, PermitOptions), options)

    async def _gate(self, **options: Unpack[GateOptions]) -> Permit:
        """Gates a call of an agent in another process, which a `proof` or a `monitor_token` names. It never waits."""
        naming = {name: value for name, value in options.items() if name not in CallOptions.__annotations__}
        return await self._ask(self._stated(options, GateOptions), (), **naming)

    async def _report(self, permit: Permit, **seen: Unpack[Seen]) -> None:
        """Signs and sends evidence. The effect has happened, so a failure to deliver it does not raise."""
        evidence = self.evidence(permit, **seen)
        try:
            await self._submit(evidence)
        except OracleError as error:
            if not self._on_undelivered:
                return self._outbox.get().keep(evidence, error)
            try:
                await call_back(self._on_undelivered, evidence, error)
            except Exception as fault:
                log.warning("on_undelivered failed. %r", fault)
                self._outbox.get().keep(evidence, error)

    def evidence(self, permit: Permit, **seen: Unpack[Seen]) -> wire.EvidenceTuple:
        """Keys the digests in `seen`, and signs. The tuple is plain JSON, which can wait on disk."""
        check_names(seen, Seen)
        return self._signer.evidence(permit, {"outcome": "success", **seen}, self._boundary)

    async def _submit(self, evidence: wire.EvidenceTuple) -> wire.AcceptedTuple:
        """Sending the same tuple again is safe."""
        accepted: wire.AcceptedTuple = await self._http.post("/v1/tuples", evidence)
        self._reservations.get().wake()
        return accepted

    async def _salts(self, action_id: str) -> wire.Salts:
        """What proves the arguments and the result of a call that this monitor gated."""
        salts: wire.Salts = await self._http.get(at("actions", action_id, "salts"))
        return salts

    @staticmethod
    async def _give_back(permit: Permit) -> None:
        await permit._monitor._report(permit, outcome="not_executed")

    permit, apermit = blocking(_permit, _give_back), awaitable(_permit, _give_back)
    gate, agate = blocking(_gate, _give_back), awaitable(_gate, _give_back)
    report, areport = blocking(_report), awaitable(_report)
    submit, asubmit = blocking(_submit), awaitable(_submit)
    salts, asalts = blocking(_salts), awaitable(_salts)

    def _observes(self, options: Mapping[str, Any]) -> bool:
        return self.observes if options.get("observe") is None else is_observing(options["observe"])

    def _stated(self, options: CallOptions, known: type) -> Call:
        check_names(options, known)
        return Call(options, self._observes(options))

    async def _run(
        self, side: Side, agent: Agent, call: Call, effect: Callable[[], Any], options: Mapping[str, Any]
    ) -> Any:
        if not isinstance(agent, Agent) or not callable(effect):
            raise misuse(
                "Give the agent, and then a function that makes the call: run(agent, lambda: query(), …)."
            )
        permit = await side.call(self._admit(agent, call, options), self._give_back)
        return await self._carry_out(side, agent, permit, effect, part_of(options, Reporting))

    async def _carry_out(
        self,
        side: Side,
        agent: Agent,
        permit: Permit,
        effect: Callable[[], T | Awaitable[T]],
        reporting: Reporting,
        adapters: Reporting | None = None,
    ) -> T:
        return await Effect(permit, reporting, adapters or {}, lambda seen: self._report(permit, **seen)).run(
            side, agent, effect
        )

    async def _admit(
        self, agent: Agent, call: Call, waiting: Mapping[str, Any], naming: Naming | None = None
    ) -> Permit:
        patience = patience_of(agent._family.holds, waiting, agent._is_instructed)
        attempt = partial(self._attempt, agent, call, naming)
        in_turn = partial(
            self._reservations.get().admit, agent, call.cost, self._reservation_timeout, attempt
        )
        return await with_approval(agent, call, patience, in_turn)

    async def _attempt(self, agent: Agent, call: Call, naming: Naming | None) -> Permit:
        """Tries once more if the agent's state was merely out of date."""

        async def ask_now(names: Mapping[str, str]) -> Permit:
            limited = agent.state["terms"].get("budget", {})
            return await self._ask(call, limited, proof=await agent._proof(self.principal), **names)

        async def ask(**names: str) -> Permit:
            return await self._queue.get().take(partial(ask_now, names))

        return await agent._recovering(partial(naming.make, ask) if naming else ask)

    async def _ask(self, call: Call, limited: Any, **naming: object) -> Permit:
        naming["id"] = naming.get("id") or ordered_id()
        try:
            answer = await self._http.create("/v1/gate", call.request(**naming))
        except RefusedError as error:
            raise _explained(error, call) from None
        hash_key = answer.pop("hash_key")
        permit = Permit(answer["id"], answer, self, call, hash_key, limited)
        if answer.get("unmetered"):
            fault = misspelt_meters(call.tool, call.cost, answer["unmetered"])
            # An adapter gives the error to the model, where the programmer may never see it.
            log.warning("%s", fault.detail)
            if answer["decision"] != "OBSERVED":
                # A cost on a misspelt meter would go on for ever, so the permit is given back.
                await self._give_back(permit)
                raise fault
        return permit


def _explained(error: RefusedError, call: Call) -> RefusedError:
    """The gate knows only that it got a digest, and not why."""
    form = call.arguments
    if not (form.opaque or form.has_false_null) or "digest" not in error.detail:
        return error
    what = f"a {form.opaque[0]}" if form.opaque else "NaN or an infinity"
    note = f" The arguments hold {what}, which has no JSON form. Leave it out, as with the option omit."
    return RefusedError({**error.problem, "detail": error.detail + note})
