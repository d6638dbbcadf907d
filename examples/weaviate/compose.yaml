# A Weaviate for emotune, on this machine only: docker compose -f examples/weaviate/compose.yaml up -d
services:
  weaviate:
    image: cr.weaviate.io/semitechnologies/weaviate:1.40.3
    command: ["--host", "0.0.0.0", "--port", "8080", "--scheme", "http"]
    ports: # Authentication is off, so bind these to loopback only.
      - "127.0.0.1:8080:8080"
      - "127.0.0.1:50051:50051"
    volumes:
      - examples:/var/lib/weaviate
    restart: unless-stopped
    environment:
      AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED: "true"
      AUTOSCHEMA_ENABLED: "false"
      CLUSTER_HOSTNAME: node1
      DEFAULT_VECTORIZER_MODULE: none
      DISABLE_TELEMETRY: "true"
      PERSISTENCE_DATA_PATH: /var/lib/weaviate

volumes:
  examples:
