"""What only a GPU runs: CUDA graphs, joined linear layers and kernels."""
