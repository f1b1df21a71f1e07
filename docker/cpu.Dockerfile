# docker build -f docker/cpu.Dockerfile -t gpuclust:cpu .
FROM python:3.12-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/gpuclust && /opt/gpuclust/bin/pip install --no-cache-dir /source

FROM python:3.12-slim-bookworm
COPY --from=build /opt/gpuclust /opt/gpuclust
# Any user may write to /cache, so the image also works with --user.
RUN useradd --uid 1000 --create-home gpuclust \
    && install -d -m 1777 /cache \
    && install -d -o gpuclust /data
ENV PATH=/opt/gpuclust/bin:$PATH \
    NUMBA_CACHE_DIR=/cache/numba \
    MPLCONFIGDIR=/cache/matplotlib
USER 1000
WORKDIR /data
ENTRYPOINT ["gpuclust"]
CMD ["--help"]
