"""Train LoRAs for Wan 2.1 and 2.2 on preference pairs, with SFT and Flow-DPO."""
