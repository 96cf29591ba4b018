# From the repository root:
#   docker build -f deploy/Dockerfile --target trainer -t REGISTRY/w2v:trainer .
#   docker build -f deploy/Dockerfile --target worker -t REGISTRY/w2v:worker .

# Runs every w2v command. PyTorch's wheel brings CUDA with it.
FROM python:3.11-slim-bookworm AS trainer
# Java is for Beam's Flink job server; Triton compiles a launcher with gcc.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends default-jre-headless gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY pyproject.toml setup.py README.md ./
COPY w2v_core w2v_core
COPY pipelines pipelines
# An earlier torchrun kills its ranks 30 seconds after SIGTERM, whatever train-job.yaml allows.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir '.[s3,dataflow]' 'torch>=2.12' \
    && python -c 'from pipelines.runners.package import worker_requirements as r; print(*r(), sep="\n")' > worker.txt \
    && useradd --create-home --uid 1000 w2v
# GKE mounts the GPU driver here, and leaves it to the image to tell torch and Triton.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 1000
WORKDIR /home/w2v
CMD ["w2v", "--help"]

# Runs the stages for Flink and Dataflow: the trainer's library versions, without PyTorch.
# The tag must match the Python above and the apache-beam in pyproject.toml.
FROM apache/beam_python3.11_sdk:2.77.0 AS worker
COPY --from=trainer /src /src
RUN pip install --no-cache-dir -r /src/worker.txt && pip install --no-cache-dir --no-deps /src
