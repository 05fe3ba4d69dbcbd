framework: tensorflow
dataset:
  num_files_train: 100
  num_samples_per_file: 4
  record_length: 1048576  # bytes
reader:
  read_threads: 3
  batch_size: 2
train: {epochs: 1, computation_time: 0.012345}
