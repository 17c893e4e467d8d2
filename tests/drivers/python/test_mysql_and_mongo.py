"""PyMySQL and pymongo, against stand-ins that speak just enough of each protocol."""

import contextlib
import socketserver
import struct
import threading

import bson
import pymongo
import pymysql
import pytest


@contextlib.contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class MySql(socketserver.StreamRequestHandler):
    """Hangs up on COMMIT and on a statement that ends in `lost`. `fail N` gets error number N."""

    def handle(self):
        self.send(0, b"\x0a8.0.0\0" + struct.pack("<13xH", 0x8200) + bytes(29))
        autocommit = 2
        while header := self.rfile.read(4):
            command = self.rfile.read(int.from_bytes(header[:3], "little"))
            if command.endswith((b"COMMIT", b"lost")):
                return
            if command.startswith(b"\x03SET AUTOCOMMIT"):
                autocommit = 2 * command.endswith(b"1")
            if command.startswith(b"\x03fail"):
                self.send(1, b"\xff" + struct.pack("<H", int(command[5:])) + b"#HY000as asked")
            elif command != b"\x01":
                self.send(header[3] + 1, struct.pack("<3xHH", autocommit, 0))

    def send(self, number, payload):
        self.wfile.write(len(payload).to_bytes(3, "little") + bytes([number]) + payload)


def test_pymysql(reason):
    def run(statement, autocommit=False):
        with pymysql.connect(host="127.0.0.1", port=port, autocommit=autocommit) as connection:
            try:
                connection.cursor().execute(statement)
                connection.commit()
            except pymysql.Error:
                connection.rollback()
                raise

    with serving(MySql) as port:
        assert reason(run, "fail 1213") == "attempts"
        assert reason(run, "fail 1062", on=None) == "permanent"
        assert reason(run, "insert lost") == "attempts"
        assert reason(run, "select lost", True) == "attempts"
        assert reason(run, "insert lost", True) == "not_idempotent"
        assert reason(run, "insert whose commit is not answered") == "not_idempotent"
    assert reason(run, "refused") == "attempts"


class Mongo(socketserver.StreamRequestHandler):
    """Answers a command with the error in its `comment`, or hangs up if that is `lost`."""

    def handle(self):
        while header := self.rfile.read(16):
            length, number, _, opcode = struct.unpack("<4i", header)
            body = self.rfile.read(length - 16)
            reply = {"ok": 1, "ismaster": True, "minWireVersion": 0, "maxWireVersion": 21}
            if is_message := opcode == 2013:
                size = int.from_bytes(body[5:9], "little")
                if (error := bson.decode(body[5 : 5 + size]).get("comment")) == "lost":
                    return
                reply = {"ok": 0, "errmsg": "as asked", **error} if error else reply
            start = bytes(5) if is_message else struct.pack("<16xi", 1)
            payload = start + bson.encode(reply)
            header = struct.pack("<4i", 16 + len(payload), 0, number, opcode if is_message else 1)
            self.wfile.write(header + payload)


@pytest.mark.parametrize(
    ("error", "read", "write"),
    [
        ({"code": 251, "errorLabels": ["TransientTransactionError"]}, "attempts", "attempts"),
        ({"code": 64, "errorLabels": ["UnknownTransactionCommitResult"]}, *["not_idempotent"] * 2),
        ({"code": 10107}, "attempts", "attempts"),
        ({"code": 11600}, "attempts", "not_idempotent"),
        ({"code": 11000}, "permanent", "permanent"),
        ("lost", "attempts", "not_idempotent"),
    ],
)
def test_pymongo(reason, error, read, write):
    def run(method):
        with pymongo.MongoClient("127.0.0.1", port, retryReads=False, retryWrites=False) as client:
            getattr(client.shop.orders, method)({}, comment=error)

    with serving(Mongo) as port:
        assert (reason(run, "find_one"), reason(run, "insert_one")) == (read, write)


def test_pymongo_repeats_a_write_that_found_no_server(reason):
    with serving(Mongo) as port:
        pass
    with pymongo.MongoClient("127.0.0.1", port, serverSelectionTimeoutMS=20) as client:
        assert reason(client.shop.orders.insert_one, {}) == "attempts"
