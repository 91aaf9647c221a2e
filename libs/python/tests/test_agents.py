import asyncio
import copy
import pickle
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from support import PATIENCE, children_of, eventually, relay, run_node, status_of
from trust_oracle import (
    AuthenticationError,
    InvalidRequestError,
    Monitor,
    Oracle,
    OracleError,
    RefusedError,
    UnavailableError,
    current_agent,
    run_as,
)
from trust_oracle._signed_spawn import departures

SEED = "a seed for the tests, with é and 🙂 in it"


def client_of(person, **options):
    return Oracle(**{"url": person.url, "api_key": person.env["ORACLE_API_KEY"], **options})


def test_a_block_makes_its_agent_current_and_ends_it(person):
    with person.open(purpose="Summarize Q4 revenue", scope="READ:crm") as root:
        with pytest.raises(ZeroDivisionError), root.spawn(scope={"READ:crm:revenue"}) as child:
            assert current_agent() is child and child.state["key_custody"] == "self"
            raise ZeroDivisionError
        assert current_agent() is root
        assert status_of(person, child.id) == "terminated" and child.signal.is_set()
    assert status_of(person, root.id) == "terminated"
    with pytest.raises(RuntimeError, match="no current agent"):
        current_agent()


def test_tasks_and_threads_keep_their_own_agents(person, monitor):
    def gated_id():
        return monitor.run(current_agent(), lambda: current_agent().id, tool="read", scope="READ:crm")

    async def work(root, n):
        async with root.aspawn(name=f"reader-{n}", scope=["READ:crm"]) as child:
            # The last is a sync call inside a running loop, as in a notebook.
            assert [await asyncio.to_thread(gated_id), gated_id()] == [child.id] * 2
            return child.id

    async def main():
        async with person.aopen(purpose="Summarize Q4 revenue", scope=["READ:crm"]) as root:
            return await asyncio.gather(*(work(root, n) for n in range(5)))

    ids = asyncio.run(main())
    assert len(set(ids)) == 5 and {status_of(person, each) for each in ids} == {"terminated"}


def test_one_agent_serves_many_threads_and_loops(root, monitor):
    def work(n):
        call = {"tool": "read", "scope": "READ:crm", "cost": {"rows": 1}}
        return (
            asyncio.run(monitor.arun(root, lambda: n, **call))
            if n % 2
            else monitor.run(root, lambda: n, **call)
        )

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(24))) == list(range(24))
    assert root.budget()["meters"]["rows"]["spent"] == 24


def test_a_declaration_lasts_for_its_block(root):
    whole = root.state["effective_scope"]
    with root.declare(scope=["READ:crm:revenue"]) as intent:
        assert intent["status"] == "bound" and current_agent() is root
        with pytest.raises(RefusedError) as refused:
            root.require("READ:crm:deals")
        assert refused.value.tokens == ["READ:crm:deals"]
        assert root.check("READ:crm:revenue") and not root.check("READ:crm:deals")
    assert root.state["effective_scope"] == whole

    async def main():
        async with root.adeclare(scope=["READ:crm:deals"]):
            return (await root.acheck("READ:crm:revenue"))["allowed"]

    assert not asyncio.run(main()) and root.check("READ:crm:revenue")["allowed"]


def test_a_notice_makes_an_agent_declare_again_and_a_revocation_fires_its_signal(person, root):
    child = root.spawn(scope=["READ:crm:revenue", "READ:crm:deals"])
    person.api.post(f"/v1/agents/{root.id}/narrow", {"scope": ["READ:crm:revenue"], "reason": "Audit"})
    eventually(lambda: child.state["effective_scope"] == ["READ:crm:revenue"])
    assert not child.signal.is_set()

    async def work():
        with child.cancel_on_loss():
            await person.api.apost(f"/v1/agents/{root.id}/revoke", {"reason": "The meeting is off."})
            await asyncio.sleep(PATIENCE)

    with pytest.raises(RefusedError, match="AUTHORITY_LOST"):
        asyncio.run(work())
    assert child.signal.wait(0)


def test_without_notices_a_refused_call_declares_again_by_itself(person, monitor):
    root = client_of(person, follow=False).open(purpose="Summarize Q4 revenue", scope=["READ:crm"])
    child = root.spawn(scope=["READ:crm"])
    root.narrow(scope="READ:crm:revenue", reason="Audit")
    assert monitor.run(child, lambda: 1, tool="read", scope=["READ:crm:revenue"]) == 1


def test_each_order_has_a_dry_run(root):
    child = root.spawn(scope=["READ:crm"])
    previews = [
        child.narrow(scope="READ:crm:revenue", reason="Audit", dry_run=True),
        child.revoke(reason="Audit", dry_run=True),
        child.terminate(dry_run=True),
    ]
    assert [each["impact"]["outcomes"] for each in previews] == [
        {"narrowed": 1},
        {"suspended": 1},
        {"terminated": 1},
    ]
    assert child.refresh()["effective_scope"] == ["READ:crm"]


def test_a_self_held_parent_signs_what_it_asked_for(root):
    parent = root.spawn(scope=["READ:crm"])
    options = {"name": "Zoë's reader/1", "ttl_seconds": 600, "terms": {"budget": {"rows": 5}}}
    child = parent.spawn(instruction="# Task\n**Get** the Q4 figures 🙂", scope=["READ:crm:a"], **options)
    assert (child.state["purpose"], child.state["depth"]) == ("Get the Q4 figures 🙂", 2)
    assert parent.spawn(scope=["READ:crm"], custody="oracle").state["key_custody"] == "oracle"
    assert parent.instruct(child, "Leave out EMEA.")["status"] == "accepted"


def test_it_notices_any_member_of_a_prepared_entry_that_it_did_not_ask_for(root):
    parent = root.spawn(scope=["READ:crm"])
    key = parent.state["public_key"]
    other_key = root.spawn(scope=["READ:crm"]).state["public_key"]
    request = {"id": str(uuid.uuid4()), "scope": ["READ:crm:a"], "instruction": "Get the figures"}
    request["public_key"] = other_key
    prepared = parent.api.post("/v1/agents/prepare", request)
    assert departures(prepared, request, parent.state) == []
    changes = {"timestamp": time.time() + 999, "expires_at": "2999-01-01T00:00:00.000Z", "principal_key": key}
    for part in ("entry", "context"):
        for name in {*prepared[part], "extra"} - {"oracle_key_id"}:
            altered = {**prepared, part: {**prepared[part], name: changes.get(name, "other")}}
            assert name in departures(altered, request, parent.state)


def test_each_language_resumes_the_others_self_held_agent(person):
    env = {**person.env, "ORACLE_KEY_SEED": SEED}
    client = client_of(person, key_seed=SEED)
    mine = client.open(purpose="Summarize Q4 revenue", scope=["READ:crm"]).spawn(scope=["READ:crm"])
    program = """
      const { Oracle } = await import('trust-oracle-sdk');
      const agent = await new Oracle().resume(input);
      console.log(JSON.stringify((await agent.spawn({ scope: ['READ:crm:a'] })).id));"""
    theirs = run_node(program, env, mine.id)
    with pytest.raises(AuthenticationError):
        mine.refresh()
    with pytest.raises(InvalidRequestError, match="ORACLE_KEY_SEED"):
        person.resume(theirs)
    with client.resume(theirs) as resumed:
        assert resumed.spawn(scope=["READ:crm:a"]).state["depth"] == 3


def test_a_credential_alone_is_enough_to_attach(person, oracle):
    made = person.api.post("/v1/chains", {"purpose": "Summarize Q4 revenue", "scope": ["READ:crm"]})
    with Oracle(url=oracle.url).attach(credential=made["credential"], id=made["id"]) as agent:
        assert agent.check("READ:crm")["allowed"]
        assert (
            agent.dct(audience=oracle.monitor.principal, tool="read", scope=["READ:crm"])["tuple_type"]
            == "DCT"
        )
        assert agent.present("partner.example")["ta_provenance_summary"]["chain_depth"] == 0


def test_a_lost_answer_makes_no_second_child(person):
    lost = []

    def lose_the_first_spawn(path, forward):
        response = forward()
        if path == "/v1/agents" and not lost:
            return lost.append(response.status_code)
        return response

    with relay(person.url, lose_the_first_spawn) as url:
        client = client_of(person, url=url, custody="oracle", follow=False)
        root = client.open(purpose="Summarize Q4 revenue", scope=["READ:crm"])
        child = root.spawn(scope=["READ:crm"])
    assert lost == [201] and [each["id"] for each in children_of(person, root)] == [child.id]


def test_a_write_with_no_id_is_not_repeated(person):
    paths = []
    with relay(person.url, lambda path, _: paths.append(path) or httpx.Response(503)) as url:
        with pytest.raises(UnavailableError):
            client_of(person, url=url).settle({"id": "a"}, approve=True)
        assert paths == ["/v1/intents/a/review"]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"url": "localhost:8080"}, "Begin it with http"),
        ({"url": "http://me:hunter2@localhost"}, "no user or password"),
        ({"url": "{url}/console/"}, "must end before /console"),
        ({"api_key": "Bearer hunter2"}, 'Remove "Bearer "'),
        ({"api_key": "hunter2\n"}, "stray character"),
        ({"api_key": "'hunter2'"}, "has quotes around it"),
        ({"api_key": b"hunter2"}, "api_key option must be a str, not bytes. Decode it"),
        ({"api_key": 2}, "api_key option must be a str, not int"),
        ({"key_seed": b"hunter2" * 5}, "key seed must be a str, not bytes"),
        ({"api_key": None}, "set ORACLE_API_KEY"),
        ({"key_seed": "hunter2"}, "32 characters"),
        ({"wait_timeout": -1}, "wait_timeout must be"),
    ],
)
def test_a_bad_setting_is_named_and_never_quoted(person, options, advice):
    options = {
        name: value.format(url=person.url) if name == "url" else value for name, value in options.items()
    }
    with pytest.raises(OracleError, match=advice) as raised:
        client_of(person, **options).open(purpose="Summarize Q4 revenue", scope=["READ:crm"])
    assert "hunter2" not in repr(raised.value) and raised.value.__cause__ is None


def test_a_credential_in_bytes_is_named(person):
    with pytest.raises(OracleError, match="credential must be a str, not bytes"):
        person.attach(credential=b"hunter2")


def test_a_monitor_takes_its_identity_in_bytes(oracle):
    given = Monitor(url=oracle.url, identity=oracle.env["ORACLE_MONITOR"].encode())
    assert given.principal == oracle.monitor.principal


def test_a_misspelt_option_is_never_dropped(root, monitor):
    with pytest.raises(TypeError, match="Did you mean 'cost'"):
        monitor.run(root, pytest.fail, tool="read", costs={"usd_cents": 5})
    with pytest.raises(InvalidRequestError, match="ttl"):
        root.spawn(scope=["READ:crm"], ttl=60)


def test_secrets_stay_out_of_reprs_copies_and_logs(person, root, monitor, caplog):
    caplog.set_level("DEBUG")
    permit = monitor.permit(root, tool="read", scope="READ:crm")
    shown = (
        repr([person, vars(client_of(person)), root, vars(root), monitor, vars(monitor), permit])
        + caplog.text
    )
    secrets = [person.env["ORACLE_API_KEY"], root._http._secret, monitor._http._secret, permit._hash_key]
    assert not [secret for secret in [*secrets, permit.answer["result_salt"]] if secret in shown]
    assert copy.deepcopy({"agent": root})["agent"] is root
    for client in (person, root, monitor, permit):
        with pytest.raises(TypeError, match="cannot be pickled"):
            pickle.dumps(client)


def test_an_error_survives_the_trip_from_a_worker_process(root):
    with run_as(root), pytest.raises(RefusedError) as raised:
        root.spawn(scope=["SEND:mail"])
    arrived = pickle.loads(pickle.dumps(raised.value))
    assert (type(arrived), arrived.status, str(arrived)) == (RefusedError, 403, str(raised.value))


def test_an_object_is_not_declared_by_the_name_of_its_type(person, root):
    class PromptTemplate: ...

    with pytest.raises(InvalidRequestError, match="PromptTemplate, which has no JSON form"):
        root.spawn(instruction=PromptTemplate(), scope=["READ:crm"])
    assert children_of(person, root) == []
