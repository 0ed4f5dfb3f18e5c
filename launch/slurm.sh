#!/bin/bash
# Train a recipe under Slurm, on any number of nodes and GPUs, through any number of time limits.
#   sbatch --nodes 4 --gpus-per-node 8 --cpus-per-task 32 launch/slurm.sh RECIPE [KEY=VALUE]...
# CONFIG names Accelerate's configuration. PROCESSES, for each node, is by default its GPUs.
#
#SBATCH --job-name=dialsumm
#SBATCH --ntasks-per-node=1
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

refuse() { echo "error: $1" >&2; exit 1; }

config=${CONFIG:-launch/ddp.yaml}
nodes=$SLURM_JOB_NUM_NODES
processes=${PROCESSES:-${SLURM_GPUS_ON_NODE:-1}}
first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
[[ -f $config ]] || refuse "There is no $config here. Get it with: dialsumm recipes copy $config"
command -v pkill > /dev/null || refuse "There is no pkill here. Install or load procps."
((SLURM_CPUS_ON_NODE >= processes)) ||
    refuse "$processes processes would share $SLURM_CPUS_ON_NODE CPUs. Raise --cpus-per-task."

stopping=
trap 'stopping=yes' USR1 TERM

# One on each node. Slurm may signal it and none of its children, so it passes signals on: straight
# to the training processes, which can then take their time to save. The launcher would allow them
# 30 seconds. It ignores USR1, and so do they until they are ready for it.
task() {
    trap '' USR1
    accelerate launch -q --machine_rank "$SLURM_NODEID" "$@" &
    launcher=$!
    trap 'pkill -USR1 --parent "$launcher"' USR1
    trap 'pkill -TERM --parent "$launcher" || kill "$launcher"' TERM
    while kill -0 "$launcher" 2> /dev/null; do wait "$launcher"; done
    wait "$launcher"
}

srun --ntasks="$nodes" --ntasks-per-node=1 --kill-on-bad-exit \
    ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} \
    bash -c "$(declare -f task); task \"\$@\"" bash \
    --config_file "$config" --num_machines "$nodes" --num_processes $((nodes * processes)) \
    --main_process_ip "$first" --main_process_port $((20000 + SLURM_JOB_ID % 10000)) \
    -m dialsumm train "$@" &
step=$!

while kill -0 "$step" 2> /dev/null; do
    # Again and again, as processes that are still starting do not hear it.
    [[ $stopping ]] && scancel --signal=USR1 "$SLURM_JOB_ID" 2> /dev/null && sleep 4
    sleep 1
done
wait "$step"
status=$?

# A job that is not RUNNING was cancelled, or preempted and then Slurm requeues it.
state=$(squeue --noheader --jobs "$SLURM_JOB_ID" --format %T)
if [[ $stopping && $status != 0 && $state == RUNNING ]]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
