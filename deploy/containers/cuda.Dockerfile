# edge for an x86-64 PC with an RTX GPU. From the root of a checkout:
#   docker build -f deploy/containers/cuda.Dockerfile -t edge:0.2.0-cuda .
# A devel image, since the GPU runtimes compile their kernels with nvcc as they start.
# CUDA 12, since a newer driver runs it too.
ARG BASE=nvidia/cuda:12.9.1-devel-ubuntu24.04
FROM ${BASE}

# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libusb-1.0-0 python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/edge
ENV PATH=/opt/edge/bin:$PATH

WORKDIR /tmp/source
COPY pyproject.toml README.md ./
COPY calibration calibration
COPY engines engines
COPY nodes nodes
COPY edge edge
COPY deploy deploy
# hadolint ignore=DL3013
RUN pip install --no-cache-dir '.[gpu,rtx,realsense]' 'cuda-bindings<13' \
    && install -D -m 644 deploy/warehouse.yaml /etc/edge/edge.yaml \
    && useradd --uid 10001 --groups video --create-home --home-dir /var/lib/edge edge \
    && chmod 700 /var/lib/edge

# Compiled code and engines lie beside the journal, so that one volume keeps them all.
ENV XDG_STATE_HOME=/var/lib NUMBA_CACHE_DIR=/var/lib/edge/.cache/numba
VOLUME /var/lib/edge
WORKDIR /var/lib/edge
USER 10001
ENTRYPOINT ["edge"]
CMD ["run", "--config", "/etc/edge/edge.yaml"]
