# From the repository's root: docker build --file deploy/Dockerfile --tag goalsum:0.1.0 .
#
# The image holds the binary and its encoders, so it starts with no network. It holds nothing of
# CUDA's: the kernels are in the binary, and the container runtime supplies the driver.

FROM rust:1.95-bookworm AS rust

FROM nvidia/cuda:12.4.1-devel-ubuntu22.04 AS build
ENV RUSTUP_HOME=/usr/local/rustup CARGO_HOME=/usr/local/cargo PATH=/usr/local/cargo/bin:$PATH
COPY --from=rust /usr/local/rustup /usr/local/rustup
COPY --from=rust /usr/local/cargo /usr/local/cargo
WORKDIR /goalsum
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/goalsum/target \
    scripts/release --no-wheel

FROM debian:bookworm-slim
# For scans, in English. --build-arg OCR="tesseract-ocr-deu tesseract-ocr-fra" adds languages.
ARG OCR
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tesseract-ocr $OCR \
    && rm -r /var/lib/apt/lists
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /goalsum/dist/goalsum /usr/local/bin/
ENV HF_HOME=/var/lib/goalsum
RUN install --directory --owner 65532 --group 65532 "$HF_HOME"
USER 65532:65532
# --build-arg FETCH=--ask adds BART, for Answer; FETCH=--no-fallback leaves out other languages.
ARG FETCH
RUN goalsum fetch ${FETCH:+"$FETCH"}
ENV HF_HUB_OFFLINE=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute \
    GOALSUM_LISTEN=0.0.0.0:50051 \
    GOALSUM_METRICS_LISTEN=0.0.0.0:9464 \
    GOALSUM_LOG_FORMAT=json
EXPOSE 50051 9464
ENTRYPOINT ["goalsum"]
CMD ["serve"]
