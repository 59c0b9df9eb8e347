# Traefik fills this template in when it reads it.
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
        healthCheck:
          mode: grpc
          interval: 2s
          timeout: 2s
        servers:
          {{- range env "REPLICAS" | splitList "," }}
          - url: h2c://{{ trim . }}
          {{- end }}
