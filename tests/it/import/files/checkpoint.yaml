workload:
  workflow: {train: False, checkpoint: True}
  model:
    num_layers: 32
    parallelism: {zero_stage: 3}
    transformer:
      vocab_size: 128256
      hidden_size: 4096
      ffn_hidden_size: 14336
      num_attention_heads: 32
      num_kv_heads: 8
  checkpoint:
    num_checkpoints_write: 10
    num_checkpoints_read: 0
