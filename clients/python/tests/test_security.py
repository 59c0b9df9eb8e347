import subprocess

import pytest
from grpc import StatusCode

import goalsum

KEY = "a-key-for-the-tests-alone"


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A folder with an authority, and a server's and a client's certificates from it."""
    folder = tmp_path_factory.mktemp("pem")
    for name in ("ca", "server", "client"):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"
        command += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
        if name != "ca":
            command += " -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
            command += " -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


def status(server, **settings):
    with goalsum.Client(server, retries=0, **settings) as client:
        try:
            assert len([*client.score(["End poverty."])]) == 1
        except goalsum.Error as error:
            return error.code
    return StatusCode.OK


def test_keys(serve, tmp_path, monkeypatch):
    (keys := tmp_path / "keys").write_text(f"tests:{KEY}\n")
    address = serve("--keys-file", keys).address
    assert status(address, key=KEY) == StatusCode.OK
    assert status(address) == status(address, key="another") == StatusCode.UNAUTHENTICATED
    monkeypatch.setenv("GOALSUM_KEY", f"{KEY}\n")
    assert status(address) == StatusCode.OK


def test_tls(serve, pem):
    address = serve("--tls-cert", pem / "server.pem", "--tls-key", pem / "server.key").address
    assert status(address, tls=goalsum.Tls(ca=pem / "ca.pem")) == StatusCode.OK
    assert status(address) == status(f"https://{address}") == StatusCode.UNAVAILABLE
    with pytest.raises(ValueError, match="asks for no TLS"):
        goalsum.Client(f"http://{address}", tls=goalsum.Tls())


def test_mutual_tls(serve, pem, monkeypatch):
    files = {"ca": "ca.pem", "client_cert": "client.pem", "client_key": "client.key"}
    files = {setting: pem / name for setting, name in files.items()}
    identity = ["--tls-cert", pem / "server.pem", "--tls-key", pem / "server.key"]
    address = serve(*identity, "--tls-client-ca", files["ca"]).address
    assert status(address, tls=goalsum.Tls(**files)) == StatusCode.OK
    assert status(address, tls=goalsum.Tls(ca=files["ca"])) == StatusCode.UNAVAILABLE
    for setting, path in files.items():
        monkeypatch.setenv(f"GOALSUM_TLS_{setting.upper()}", str(path))
    assert status(f"https://{address}") == StatusCode.OK
