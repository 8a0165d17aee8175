FROM python:3.11-slim AS build
WORKDIR /src
RUN python -m venv /opt/kinwise
COPY requirements-runtime.lock ./
RUN /opt/kinwise/bin/pip install --no-cache-dir --no-deps --require-hashes -r requirements-runtime.lock
COPY pyproject.toml README.md ./
COPY app app
COPY schemas schemas
COPY migrations migrations
RUN /opt/kinwise/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home kinwise \
    && install -d -o kinwise -g kinwise /data /certificates /var/cache/kinwise
COPY --from=build /opt/kinwise /opt/kinwise
# With this host, the service starts only if it is given KINWISE_API_KEY or KINWISE_ALLOW_OPEN.
ENV PATH=/opt/kinwise/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/kinwise \
    KINWISE_DATA_DIR=/data \
    KINWISE_HOST=0.0.0.0 \
    KINWISE_PORT=8000
USER 10001
WORKDIR /home/kinwise
# Compiles the kernels. On another kind of processor, each is compiled again at its first use.
RUN python -m kinwise.services.warm_up
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "-c", "import http.client, os; \
c = http.client.HTTPConnection('127.0.0.1', int(os.environ['KINWISE_PORT'])); \
c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["kinwise", "serve"]
