# DDP on several nodes.
# On each, with its own number from 0:
#   accelerate launch --config_file launch/multinode.yaml --machine_rank N \
#       --main_process_ip FIRST_NODE -m dialsumm train RECIPE
distributed_type: MULTI_GPU
num_machines: 4
num_processes: 32  # over all nodes
main_process_port: 29500
same_network: true
