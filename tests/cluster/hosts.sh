# shellcheck shell=bash
# A Slurm cluster on one machine. Each host has its own network, name, processes, /tmp and /dev/shm, and all see
# the current folder. Source this inside namespaces of its own, whose end then removes everything.

host_count=9
declare -A host_process

# on_host NAME COMMAND...
on_host() { nsenter --target "${host_process[$1]}" --all env --chdir "$PWD" "${@:2}"; }

# await SECONDS COMMAND...: until the command succeeds.
await() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || { echo "gave up waiting for: ${*:2}" >&2 && return 1; }
    sleep 0.1
  done
}

write_configuration() {
  # Only these namespaces can reach the daemons, so they need no authentication. The hosts claim the 32 cores
  # that the manual's scripts ask for, and nothing binds a job to its share.
  cat >"$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthType=auth/none
CredType=cred/none
AuthInfo=cred_expire=5
StateSaveLocation=$PWD/slurm/state
SlurmctldPidFile=$PWD/slurm/pid
SlurmctldLogFile=$PWD/slurm/head.log
SlurmdSpoolDir=/tmp/slurmd
SlurmdPidFile=/tmp/slurmd.pid
SlurmdLogFile=$PWD/slurm/%n.log
SlurmdParameters=config_overrides
SlurmdTimeout=20
KillWait=2
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=n[1-$host_count] CPUs=32 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES
EOF
}

start_host() {
  local name=n$1
  unshare --net --uts --ipc --mount --pid --fork --mount-proc sleep infinity &
  disown
  await 5 pgrep -x -P $! sleep >slurm/process
  host_process[$name]=$(<slurm/process)
  ip link add name "$name" master switch up type veth peer name eth0 netns "${host_process[$name]}"
  on_host "$name" sh -ec "
    hostname $name
    mount -t tmpfs tmpfs /tmp
    mount -t tmpfs tmpfs /dev/shm
    ip link set lo up
    ip address add 192.0.2.$1/24 dev eth0
    ip link set eth0 up
    slurmd"
}

all_hosts_idle() { [[ $(sinfo --noheader --states idle --format %D) == "$host_count" ]]; }

start_cluster() {
  export SLURM_CONF=$PWD/slurm/slurm.conf
  mkdir -p slurm/state
  write_configuration
  {
    echo "127.0.0.1 localhost"
    echo "192.0.2.100 head"
    seq "$host_count" | sed 's/.*/192.0.2.& n&/'
  } >slurm/hosts
  mount --bind slurm/hosts /etc/hosts
  hostname head
  ip link set lo up
  ip link add name switch up type bridge
  ip address add 192.0.2.100/24 dev switch
  slurmctld
  for number in $(seq "$host_count"); do start_host "$number"; done
  await 60 all_hosts_idle
}

# As if its power were cut: nothing tells its peers.
cut_off_host() {
  ip link set "$1" down
  kill -KILL "${host_process[$1]}"
}
