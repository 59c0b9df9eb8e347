# Traefik 3.4 or later in front of goalsum's replicas. Run it from this folder:
#
#   REPLICAS=first:50051,second:50051 traefik --configFile=traefik.yml

global:
  checkNewVersion: false
  sendAnonymousUsage: false

entryPoints:
  grpc:
    # For other machines, write ":50050", and give the router in routes.yml a `tls` section.
    address: 127.0.0.1:50050
    http2:
      maxConcurrentStreams: 1024
    transport:
      respondingTimeouts:
        # By default a request must arrive whole in 60 s, which cuts every longer stream. The
        # replicas time out streams that are idle.
        readTimeout: 0

providers:
  file:
    filename: routes.yml
    watch: true
