"""Every batched stepper: the Gymnasium environments over `Batch`, and `RecordedBatch`."""

from klondike_env.envs.registration import ENV_IDS, env_id
from klondike_env.envs.single import KlondikeEnv
from klondike_env.envs.vector import KlondikeVectorEnv

__all__ = ["ENV_IDS", "KlondikeEnv", "KlondikeVectorEnv", "env_id"]
