# ZeRO-3 with the weights, gradients and optimiser in the host's memory. The slowest.
distributed_type: DEEPSPEED
num_processes: auto  # one for each GPU
main_process_port: 0  # any free one
deepspeed_config:
  deepspeed_multinode_launcher: standard
  zero_stage: 3
  offload_optimizer_device: cpu
  offload_param_device: cpu
