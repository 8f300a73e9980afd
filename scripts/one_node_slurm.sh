#!/usr/bin/env bash
# Run the workflow on test_data/ through a real Slurm, and compare its result with that of `hbdseg fit`.
#
# Needs root, hbdseg[workflow] on PATH, and Debian's slurm-wlm, munge and iproute2. The cluster has its own
# configuration, key and state in a temporary folder. It lives in namespaces of its own, so it has no network but
# loopback, cannot meet a Slurm or munge that the machine runs, and ends with this script.
set -euo pipefail

if [[ ${1-} != --inside ]]; then
    exec unshare --net --uts --pid --mount --propagation private --mount-proc --fork --kill-child bash "$0" --inside
fi

data=$(realpath "$(dirname "$0")/../test_data/cohort")
root=$(mktemp -d)
trap 'if (($?)); then echo "The logs are in $root"; else rm -rf "$root"; fi' EXIT
chmod 755 "$root"
cd "$root"

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, getaddrinfo takes IPv4 to be absent

mungekey --create --keyfile="$root/munge.key"
munged --key-file="$root/munge.key" --socket="$root/munge.socket" --pid-file="$root/munge.pid" \
    --log-file="$root/munge.log" --seed-file="$root/munge.seed"

# Snakemake's plugin drops SLURM_CONF before it calls srun. Only our own namespace sees this mount.
unset SLURM_CONF
mkdir etc state spool
mount --bind etc /etc/slurm
cat > etc/slurm.conf << END
ClusterName=hbdseg
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$root/munge.socket
StateSaveLocation=$root/state
SlurmdSpoolDir=$root/spool
SlurmctldPidFile=$root/slurmctld.pid
SlurmdPidFile=$root/slurmd.pid
SlurmctldLogFile=$root/slurmctld.log
SlurmdLogFile=$root/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
MinJobAge=86400
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=main Nodes=localhost Default=YES
END
slurmctld
slurmd
for _ in {1..30}; do
    [[ $(sinfo --noheader --format=%T) == idle ]] && break
    sleep 1
done
[[ $(sinfo --noheader --format=%T) == idle ]] || { echo "Slurm did not start"; exit 1; }

# This cluster keeps no accounts, so the jobs' states come from squeue.
hbdseg workflow "$data/calls.vcf.gz" --sample-sheet "$data/samples.tsv" -o "slurm's result" \
    --slurm --threads 2 --scan-mb 0.6 --batch-size 32 -- \
    --slurm-status-command squeue --slurm-init-seconds-before-status-checks 5 --retries 0
squeue --states=all --sort=i --Format=JobID:6,State:11,NumCPUs:6,MinMemory:12,TimeLimit:12,TimeUsed:6,Comment:60

hbdseg fit "$data/calls.vcf.gz" --sample-sheet "$data/samples.tsv" -o direct
cmp "slurm's result/segments.bed" direct/segments.bed
cmp "slurm's result/samples.tsv" direct/samples.tsv
echo "Slurm's result is that of hbdseg fit"
