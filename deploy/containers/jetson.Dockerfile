# edge for a Jetson with JetPack 6. On the Jetson, from the root of a checkout:
#   docker build -f deploy/containers/jetson.Dockerfile -t edge:0.2.0-jetson \
#     --build-arg RENDER_GID="$(getent group render | cut -d: -f3)" .
# The base brings CUDA, nvcc and TensorRT. Its L4T release must be the host's.
ARG BASE=nvcr.io/nvidia/l4t-jetpack:r36.4.0

# JetPack 6's kernel lacks hidraw, so librealsense is built to drive USB itself.
FROM ${BASE} AS realsense
ARG LIBREALSENSE=v2.59.2
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates cmake g++ git libudev-dev libusb-1.0-0-dev make pkg-config python3-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /tmp/librealsense
RUN git clone --depth 1 --branch "${LIBREALSENSE}" https://github.com/realsenseai/librealsense . \
    && cmake -B build -DCMAKE_BUILD_TYPE=Release -DFORCE_RSUSB_BACKEND=ON \
        -DBUILD_PYTHON_BINDINGS=ON -DPYTHON_EXECUTABLE=/usr/bin/python3 -DBUILD_SHARED_LIBS=OFF \
        -DBUILD_EXAMPLES=OFF -DBUILD_TOOLS=OFF -DCHECK_FOR_UPDATES=OFF -DENABLE_STATS=OFF \
    && cmake --build build --parallel 4 --target pyrealsense2 \
    && mkdir /opt/realsense \
    && find build -name 'pyrealsense2*.so' -exec cp -L {} /opt/realsense \;

FROM ${BASE}
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ libusb-1.0-0 python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv --system-site-packages /opt/edge
COPY --from=realsense /opt/realsense /opt/edge/lib/python3.10/site-packages
ENV PATH=/opt/edge/bin:/usr/local/cuda/bin:$PATH

WORKDIR /tmp/source
COPY pyproject.toml README.md ./
COPY calibration calibration
COPY engines engines
COPY nodes nodes
COPY edge edge
COPY deploy deploy
# CUDA opens a device of the host's group `render`, whose number differs between hosts.
ARG RENDER_GID=104
# Ubuntu's own pip would build pycuda against the system's NumPy 1, and it would not load.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --upgrade pip \
    && pip install --no-cache-dir '.[gpu,camera]' \
    && install -D -m 644 deploy/warehouse.yaml /etc/edge/edge.yaml \
    && groupadd --non-unique --gid "${RENDER_GID}" host-render \
    && useradd --uid 10001 --groups video,host-render --create-home --home-dir /var/lib/edge edge \
    && chmod 700 /var/lib/edge

# Compiled code and engines lie beside the journal, so that one volume keeps them all.
ENV XDG_STATE_HOME=/var/lib NUMBA_CACHE_DIR=/var/lib/edge/.cache/numba
VOLUME /var/lib/edge
WORKDIR /var/lib/edge
USER 10001
ENTRYPOINT ["edge"]
CMD ["run", "--config", "/etc/edge/edge.yaml"]
