"""Several hosts on one machine: Linux network namespaces, joined by a bridge in the first.

They have no link to the machine's own network. Making them needs root and iproute2.
"""

import shutil
import subprocess
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest

HIDE_FOLDER = 'mount -t tmpfs none "$0" && exec "$@"'


@dataclass(frozen=True)
class Host:
    namespace: str
    address: str
    exits: ExitStack

    def ip(self, command):
        subprocess.run(
            ["ip", "-n", self.namespace, *command.split()], check=True, capture_output=True
        )

    def start(self, *command, hiding=None, **keywords):
        """Start a process on this host. To it, the folder `hiding` is empty."""
        private = ["unshare", "--mount", "sh", "-c", HIDE_FOLDER, hiding] if hiding else []
        line = ["ip", "netns", "exec", self.namespace, *private, *command]
        process = self.exits.enter_context(subprocess.Popen(list(map(str, line)), **keywords))
        self.exits.callback(process.kill)
        return process

    def cut_off(self):
        """Pull the cable. The host's processes go on, and no connection is told."""
        self.ip("link set dev cable down")


@contextmanager
def open_hosts(count, folder):
    """Yield the hosts, or skip the test if this machine cannot make them or hide `folder`."""
    if not (shutil.which("ip") and shutil.which("unshare")):
        pytest.skip("hosts in network namespaces need Linux with ip and unshare")
    with ExitStack() as exits:
        prefix = f"klondike-{uuid.uuid4().hex[:8]}"
        hosts = [Host(f"{prefix}-{n}", f"192.0.2.{n + 1}", exits) for n in range(count)]
        try:
            _connect(hosts)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"network namespaces cannot be made here: {error.stderr.decode().strip()}")
        if hosts[0].start("true", hiding=folder).wait():
            pytest.skip("mount namespaces cannot be made here")
        yield hosts


def _connect(hosts):
    first = hosts[0]
    for number, host in enumerate(hosts):
        subprocess.run(["ip", "netns", "add", host.namespace], check=True, capture_output=True)
        host.exits.callback(subprocess.run, ["ip", "netns", "delete", host.namespace], check=True)
        if host is first:
            host.ip("link add name cable type bridge")
        else:
            first.ip(f"link add name port{number} type veth peer name cable netns {host.namespace}")
            first.ip(f"link set dev port{number} master cable up")
        host.ip(f"address add {host.address}/24 dev cable")
        host.ip("link set dev cable up")
        host.ip("link set dev lo up")
