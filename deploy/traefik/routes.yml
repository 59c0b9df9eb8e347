# Traefik fills this template in when it reads it, and reads it again when it changes: to add a
# replica while it runs, add a line under `servers`.
#
# There is no retry middleware: a proxy cannot take up a stream half way, and the clients can.

http:
  routers:
    goalsum:
      rule: PathPrefix(`/`)
      service: goalsum

  services:
    goalsum:
      loadBalancer:
        # Documents differ a thousandfold in length, so go by open streams and not by turns.
        strategy: p2c
        serversTransport: goalsum
        healthCheck:
          mode: grpc
          interval: 2s
          timeout: 2s
        servers:
          {{- range env "REPLICAS" | splitList "," }}
          - url: h2c://{{ trim . }}
          {{- end }}

  serversTransports:
    goalsum:
      # A frozen replica closes no connection. Without these its streams would hang, while the
      # health check only keeps new ones away.
      forwardingTimeouts:
        dialTimeout: 5s
        readIdleTimeout: 10s
        pingTimeout: 10s
