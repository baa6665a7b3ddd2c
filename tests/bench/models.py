"""What reading and counting a model's requests costs."""
import subprocess

from gateway import NETWORK, start_server
from harness import heading, interleave, make_agent, row, shell, verdict
from work import HEAVY_ROUNDS

CLIENT = "/src/tests/bench/model_api.py"
SERVICE = ("[service model]", "url = https://model.test", "header = x-api-key: %s")
ACCOUNTS = {"direct": "plain", "through the gateway, unread": "unread", "read, counted and under a budget": "counted"}


def client_ms(name: str, what: str) -> float:
    return float(shell(f"runuser -u {name} -- python3 - {what} <{CLIENT}"))


def start_model() -> subprocess.Popen:
    shell("ip address replace 192.0.2.3/32 dev lo; echo 192.0.2.3 model.test >>/etc/hosts; cd /root; "
          "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=model.test "
          "-addext subjectAltName=DNS:model.test -keyout model.key -out model.crt 2>/dev/null; "
          "cp model.crt /usr/local/share/ca-certificates; update-ca-certificates &>/dev/null")
    return start_server(443, CLIENT, "serve")


def bodies() -> None:
    make_agent("unread", *NETWORK, *SERVICE)
    make_agent("counted", *NETWORK, *SERVICE, "api = anthropic", "price = m input=1 output=1",
               "[limits]", "spend = 1000/1d")
    shell("for name in unread counted; do echo made-up-key-0123456789 | agentctl secret set $name model; done")
    server = start_model()
    try:
        for what, title, target in (("small", "A request of 60 kB to a model", 1),
                                    ("early", "The same in a sandbox's first second", 1),
                                    ("prose", "Each MB of a 4 MB conversation", 10),
                                    ("picture", "Each MB of a 20 MB picture", 10),
                                    ("events", "The longest delay of 50 streamed events", 5)):
            figures = interleave({label: lambda name=name: client_ms(name, what) for label, name in ACCOUNTS.items()},
                                 HEAVY_ROUNDS)
            base = 0 if what == "events" else figures["direct"].median
            heading(title)
            for label, figure in figures.items():
                is_ours = ACCOUNTS[label] == "counted"
                row(label, figure, verdict(figure.median - base, target, unit=" ms") if is_ours else "")
    finally:
        server.terminate()
