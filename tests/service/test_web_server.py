"""The shared web server, over real sockets on loopback."""

import asyncio
import http.client
import json
import logging
import socket
from contextlib import ExitStack, closing

import aiohttp
import pytest
from aiohttp import web

from csisurvey.errors import SurveyError
from csisurvey.service.web import limits
from csisurvey.service.web.channel import Channel
from csisurvey.service.web.server import WebServer
from csisurvey.service.web.tokens import Role

VIEWER, EDITOR = "viewer's secret", "editor-secret"


@pytest.fixture
def server():
    async def answer(request):
        return web.json_response(len(await request.read()))

    received = []
    channel = Channel(received.append)
    routes = [web.route("*", "/api/thing", answer), web.get("/api/stream", channel.handle)]
    with WebServer(routes, {VIEWER: Role.VIEW, EDITOR: Role.EDIT, "": Role.EDIT}, "plan-view.js") as server:
        server.channel, server.received = channel, received
        yield server


def ask(server, path="/api/thing", token=VIEWER, method="GET", body=None, **headers):
    if token is not None:
        headers["Authorization"] = f"Bearer {token}"
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.body = response.read()
        return response


def over_websocket(server, talk, token=VIEWER, **options):
    async def run():
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(f"{server.url}/api/stream", headers=headers, **options) as connection,
        ):
            return await talk(connection)

    return asyncio.run(run())


async def clock(connection):
    await connection.send_json({"type": "clock", "sent": 7})
    return await connection.receive_json()


def test_only_the_health_check_needs_no_token(server):
    assert server.address == "127.0.0.1"
    assert ask(server, "/health", token=None).status == 200
    assert ask(server).status == 200
    for path in ("/", "/api/thing", "/api/page", "/api/stream", "/page/guess/plan-view.js", "/missing"):
        assert {ask(server, path, token).status for token in (None, "", "wrong", VIEWER[:-1], "é")} == {401}


def test_the_key_in_a_page_address_opens_only_the_files(server):
    page = json.loads(ask(server, "/api/page").body)["page"]
    response = ask(server, page, token=None)
    assert b"plan-view" in response.body
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert ask(server, page.replace("plan-view.js", "..%2Freport.html"), token=None).status == 404
    assert ask(server, token=page.split("/")[2]).status == 401


def test_a_token_for_viewing_cannot_edit(server):
    assert [ask(server, token=token, method="POST").status for token in (VIEWER, EDITOR)] == [403, 200]

    async def edit(connection):
        await connection.send_json({"type": "edit"})
        await connection.send_json({"type": "clock"})
        return (await connection.receive()).type

    assert (over_websocket(server, edit), server.received) == (aiohttp.WSMsgType.CLOSE, [])
    assert (over_websocket(server, edit, EDITOR), server.received) == (aiohttp.WSMsgType.TEXT, ['{"type": "edit"}'])


def test_host_and_origin_must_be_this_machine(server):
    name = socket.gethostname().partition(".")[0]
    for host in ("localhost:80", "192.0.2.7:8000", "[::1]:8000", name.upper(), f"{name}.local:8000"):
        assert ask(server, Host=host, Origin=f"http://{host}").status == 200
    for host in ("other.example", f"{name}.other.example", "127.0.0.1.other.example", "", "[:"):
        assert ask(server, Host=host).status == ask(server, "/health", Host=host).status == 403
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        assert ask(server, Origin=origin).status == 403
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        over_websocket(server, clock, origin="http://other.example")


def test_no_token_is_logged(server, caplog):
    caplog.set_level(logging.DEBUG)
    offer = f"bearer.{EDITOR.encode().hex()}"
    assert over_websocket(server, clock, None, protocols=["csi-survey", offer])["sent"] == 7
    with pytest.raises(aiohttp.WSServerHandshakeError, match="400"):
        over_websocket(server, clock, None, protocols=[offer])
    assert ask(server, token=EDITOR + "x" * 9000).status == 400
    assert ask(server, f"/api/thing?token={EDITOR}", token=None).status == 401
    assert EDITOR not in caplog.text
    assert offer not in caplog.text


def test_what_is_too_large_is_refused(server):
    assert ask(server, token=EDITOR, method="POST", **{"Content-Length": str(10**12)}).status == 413
    assert ask(server, token=EDITOR, method="POST", body=iter([b"x" * 20_000])).status == 413

    async def talk(connection):
        await connection.send_json({"type": "x" * 20_000})
        return (await connection.receive()).data

    assert (over_websocket(server, talk, EDITOR), server.received) == (aiohttp.WSCloseCode.MESSAGE_TOO_BIG, [])


def test_too_many_requests_or_messages_are_refused(server, monkeypatch):
    monkeypatch.setattr(limits, "BURST", 4)
    monkeypatch.setattr(limits, "REQUESTS_A_SECOND", 0)

    async def talk(connection):
        for _ in range(5):
            await connection.send_json({})
        return (await connection.receive()).extra

    assert (over_websocket(server, talk, EDITOR), len(server.received)) == ("Too many messages.", 4)
    assert [ask(server).status for _ in range(4)] == [200, 200, 200, 429]


def test_too_many_connections_are_refused_and_idle_ones_closed(monkeypatch):
    monkeypatch.setattr(limits, "MOST_CONNECTIONS_A_HOST", 3)
    with WebServer([], {}, "") as server, ExitStack() as stack:
        *_, extra = (stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 10)) for _ in range(4))
        assert extra.recv(1) == b""
    monkeypatch.setattr(limits, "IDLE_S", 0.1)
    with WebServer([], {}, "") as server, socket.create_connection(("127.0.0.1", server.port), 10) as idle:
        idle.sendall(b"GET /health HT")
        assert idle.recv(1) == b""


def test_a_stalled_reader_delays_nobody_and_is_dropped(server):
    async def talk(connection):
        async def stall(stalled):
            await clock(stalled)
            assert server.channel.readers == 2
            for number in range(2000):
                server.channel.publish([number, "x" * 100_000])
                assert (await connection.receive_json())[0] == number
                if server.channel.readers == 1:
                    return number
            return None

        await clock(connection)
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {VIEWER}"}) as session:
            return await stall(await session.ws_connect(f"{server.url}/api/stream"))

    assert over_websocket(server, talk)


def test_a_new_reader_gets_the_newest_state_and_closing_ends_it(server):
    for count in range(3):
        server.channel.retain("count", {"count": count})

    async def talk(connection):
        first = await connection.receive_json()
        server.close()
        await connection.receive()
        return first, connection.closed

    assert over_websocket(server, talk) == ({"count": 2}, True)
    server.channel.publish("to nobody")
    WebServer([], {}, "", port=server.port).close()


def test_a_port_that_cannot_be_used_is_explained(server):
    with pytest.raises(SurveyError, match="another program"):
        WebServer([], {}, "", port=server.port)
    with pytest.raises(SurveyError, match="Give an address"):
        WebServer([], {}, "", address="")
