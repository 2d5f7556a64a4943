# Linted, but never built: see docs/cluster.md.
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY reach_cli reach_cli
RUN python -m venv /opt/reach \
    && /opt/reach/bin/pip install --no-cache-dir ".[cluster,email,mcp,otel]"

FROM python:3.13-slim
COPY --from=build /opt/reach /opt/reach
RUN useradd --uid 10001 --create-home reach \
    && install -d -o reach /project /project/.reach /cache
USER 10001
WORKDIR /project
ENV PATH=/opt/reach/bin:$PATH REACH_CACHE_DIR=/cache HF_HOME=/cache/hub
EXPOSE 8700
# The first start downloads the model.
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8700/readyz')"]
ENTRYPOINT ["reach"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8700"]
