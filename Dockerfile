FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -buildvcs=auto -trimpath -ldflags="-s -w" -o /out/stoker ./cmd/stoker
# Downloaded, since only the official plugin may talk to Google Cloud.
ARG STOKER_TOOLS_MIRROR
RUN /out/stoker tools install --tools-source=download --tools-dir=/out/tools

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home stoker \
    && install -d -o stoker -g stoker -m 0700 /data
COPY --from=build /out/tools /opt/stoker/tools
COPY --from=build /out/stoker /usr/local/bin/stoker
ENV STOKER_TOOLS_DIR=/opt/stoker/tools STOKER_DATA_DIR=/data STOKER_LISTEN=0.0.0.0:8080
USER 10001:10001
VOLUME /data
EXPOSE 8080
# A provider that is killed after its CLI becomes a child of process 1, which must collect it.
ENTRYPOINT ["tini", "--", "stoker"]
CMD ["serve"]
