"""`accelerate launch -m modeling_craspell.training [RECIPE.yaml] FLAGS...`"""

import gc
import logging
import sys

import torch
from torch import distributed

from .arguments import parse_arguments
from .run import train

if __name__ == "__main__":
    run, training = parse_arguments(sys.argv[1:])
    if training.device.type == "cpu" and training.world_size == torch.get_num_threads() == 1:
        logging.warning("Training on one CPU thread, accelerate's default. `accelerate launch --cpu` uses every core.")
    train(run, training)
    if distributed.is_initialized():
        # Without this order, CPU processes sometimes abort as they exit.
        gc.collect()
        distributed.barrier()
        distributed.destroy_process_group()
