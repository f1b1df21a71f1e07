# docker build -f docker/cuda.Dockerfile -t gpuclust:cuda .
#
# The wheels bring CUDA's libraries and compiler, and `docker run --gpus all` brings the driver.
# A CUDA base image would only add a second copy, of another version.
FROM python:3.12-slim-bookworm AS build
# "cuml" is for CUDA 13, and "cuml12" for CUDA 12.
ARG EXTRA=cuml
COPY . /source
RUN python -m venv /opt/gpuclust && /opt/gpuclust/bin/pip install --no-cache-dir "/source[${EXTRA}]"

FROM python:3.12-slim-bookworm
COPY --from=build /opt/gpuclust /opt/gpuclust
# Any user may write to /cache, so the image also works with --user.
RUN useradd --uid 1000 --create-home gpuclust \
    && install -d -m 1777 /cache \
    && install -d -o gpuclust /data
ENV PATH=/opt/gpuclust/bin:$PATH \
    NUMBA_CACHE_DIR=/cache/numba \
    MPLCONFIGDIR=/cache/matplotlib \
    CUPY_CACHE_DIR=/cache/cupy \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000
WORKDIR /data
ENTRYPOINT ["gpuclust"]
CMD ["--help"]
