"""Real mail servers on loopback: Dovecot for IMAP, aiosmtpd for SMTP."""

import asyncio
import datetime
import grp
import ipaddress
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from aiosmtpd.smtp import SMTP, AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from imapclient import IMAPClient

from reach_cli.channels.channel import Request
from reach_cli.offline.platforms.player import Cut
from tests.support.databases import free_port
from tests.support.projects import unavailable

PASSWORD = "mailbox-password"

_DOVECOT = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/cert.pem
ssl_key = <{folder}/key.pem
disable_plaintext_auth = no
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{folder}/mail/%n
mail_fsync = never
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%n
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


def write_certificate(folder):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    here = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    certificate = builder.add_extension(here, critical=False).sign(key, hashes.SHA256())
    (folder / "cert.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


@dataclass
class Dovecot:
    folder: Path
    port: int
    tls_port: int

    @contextmanager
    def client(self, user):
        with IMAPClient("127.0.0.1", self.port, ssl=False) as client:
            client.login(user, PASSWORD)
            yield client

    def deliver(self, user, mail, **options):
        """Gives the mail's UID."""
        with self.client(user) as client:
            return int(client.append("INBOX", mail, **options).split(b"]")[0].split()[-1])


@contextmanager
def running_dovecot():
    program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        unavailable("needs Dovecot: apt-get install dovecot-imapd")
    owner = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
    with tempfile.TemporaryDirectory(prefix="dovecot-") as name:
        server = Dovecot(Path(name), free_port(), free_port())
        server.folder.chmod(0o777)
        write_certificate(server.folder)
        people = {"user": owner.pw_name, "group": grp.getgrgid(owner.pw_gid).gr_name}
        config = server.folder / "dovecot.conf"
        config.write_text(_DOVECOT.format(password=PASSWORD, **people, **vars(server)))
        process = subprocess.Popen([program, "-F", "-c", config], stderr=subprocess.PIPE)
        try:
            while not _listens(server.port):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.02)
            yield server
        finally:
            process.terminate()
            process.wait()
            process.stderr.close()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@asynccontextmanager
async def running_smtp(player, certificates=None, *, starttls=False):
    """Hands each mail to the player, and gives its port."""

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            try:
                served = player.api("", Request("POST", {}, {}, envelope.original_content))
            except Cut:
                server.transport.abort()
                return "250 OK"
            player.recipients = envelope.rcpt_tos
            return f"{served.status} {served.content.decode()}"

    def authenticate(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == PASSWORD.encode(), handled=False)

    tls = None
    if certificates:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificates / "cert.pem", certificates / "key.pem")
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(
            Handler(),
            hostname="localhost",
            authenticator=authenticate,
            auth_require_tls=starttls,
            tls_context=tls if starttls else None,
        ),
        "127.0.0.1",
        0,
        ssl=None if starttls else tls,
    )
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
