# From the repository's root: docker build --file deploy/Dockerfile --tag modewatch .
FROM python:3.11 AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY models models
COPY streaming streaming
COPY simulators simulators
COPY services services
RUN python -m venv /opt/modewatch \
    && /opt/modewatch/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/modewatch /opt/modewatch
RUN useradd --uid 10001 --create-home --home-dir /var/lib/modewatch modewatch
ENV PATH=/opt/modewatch/bin:$PATH NUMBA_CACHE_DIR=/var/lib/modewatch/cache
USER 10001
WORKDIR /var/lib/modewatch
EXPOSE 8470
ENTRYPOINT ["modewatch"]
