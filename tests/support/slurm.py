"""A one-node Slurm cluster that listens on loopback and keeps its files in one directory."""

import getpass
import ipaddress
import os
import re
import secrets
import shlex
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from tests.support.polling import wait_until
from tests.support.study import run_command

SEARCH_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
# Inherited variables with these prefixes could direct the commands to another cluster.
EXCLUDED_PREFIXES = (
    "SLURM",
    "SBATCH_",
    "SRUN_",
    "SQUEUE_",
    "SINFO_",
    "SCANCEL_",
    "SACCT",
    "SNAKEMAKE_",
)
SLURM_CONFIG = """\
ClusterName=fewlabels
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={directory}/munge.socket
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
# With no accounting, squeue is the only record of a finished job.
MinJobAge=3600
# A node of a usual size, whatever this machine has, so that the profile needs no change.
SlurmdParameters=config_overrides
NodeName={host} NodeAddr={address} CPUs=8 RealMemory=16000
PartitionName=test Nodes=ALL Default=YES State=UP
"""


def is_slurm_installed():
    programs = ("munged", "slurmctld", "slurmd", "sbatch")
    return all(shutil.which(name, path=SEARCH_PATH) for name in programs)


def find_free_ports(address):
    with socket.create_server((address, 0)) as first, socket.create_server((address, 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def configure_cluster(directory):
    """Write the cluster's files, and return the environment that directs Slurm's commands to it."""
    host = socket.gethostname()
    address = socket.gethostbyname(host)
    # Slurm listens on the address of the host name, whatever its config says.
    assert ipaddress.ip_address(address).is_loopback, f"{host} is {address}, not on loopback."
    for name in ("bin", "state", "spool"):
        (directory / name).mkdir()
    config_file = directory / "slurm.conf"
    config_file.write_text(
        SLURM_CONFIG.format(
            host=host.partition(".")[0],
            address=address,
            ports=find_free_ports(address),
            user=getpass.getuser(),
            directory=directory,
        )
    )
    (directory / "munge.key").touch(0o600)
    (directory / "munge.key").write_bytes(secrets.token_bytes(128))
    # The executor unsets SLURM_CONF before it calls srun, so a wrapper sets it again.
    wrapper = directory / "bin" / "srun"
    srun = shlex.quote(shutil.which("srun", path=SEARCH_PATH))
    wrapper.write_text(f'#!/bin/sh\nSLURM_CONF={shlex.quote(str(config_file))} exec {srun} "$@"\n')
    wrapper.chmod(0o755)
    return {k: v for k, v in os.environ.items() if not k.startswith(EXCLUDED_PREFIXES)} | {
        "SLURM_CONF": str(config_file),
        "PATH": f"{wrapper.parent}{os.pathsep}{SEARCH_PATH}",
    }


@contextmanager
def run_daemon(command, directory, environment):
    with (directory / "daemons.log").open("a") as log:
        # A new session keeps the daemon running after Ctrl-C, until the jobs are cancelled.
        process = subprocess.Popen(
            command, cwd=directory, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        yield
    finally:
        process.terminate()
        if not wait_until(lambda: process.poll() is not None, 15):
            process.kill()
            process.wait()


@contextmanager
def run_cluster(directory):
    """Start the daemons, and yield the environment in which Slurm's commands use them."""
    environment = configure_cluster(directory)

    def query_slurm(*command):
        return run_command(command, directory, environment, fails=None).strip()

    def wait_for_startup(predicate):
        assert wait_until(predicate, 60), (directory / "daemons.log").read_text()

    suffixes = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    munge_options = [f"--{name}={directory}/munge.{suffix}" for name, suffix in suffixes.items()]
    # munged requires that every user can reach its socket.
    directory.chmod(0o711)
    with ExitStack() as stack:
        munged_command = ["munged", "--foreground", *munge_options]
        stack.enter_context(run_daemon(munged_command, directory, environment))
        wait_for_startup((directory / "munge.socket").exists)
        for name in ("slurmctld", "slurmd"):
            stack.enter_context(run_daemon([name, "-D"], directory, environment))
        wait_for_startup(lambda: query_slurm("sinfo", "--noheader", "--format=%T") == "idle")
        try:
            yield environment
        finally:
            query_slurm("scancel", "--partition=test")
            wait_until(lambda: not query_slurm("squeue", "--noheader"), 45)


def list_jobs(environment):
    """Return Slurm's record of each submitted job, with keys such as JobState and TimeLimit."""
    lines = run_command(["scontrol", "--oneliner", "show", "job"], "/", environment).splitlines()
    return [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines if "JobId=" in line]
