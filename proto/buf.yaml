version: v2
lint:
  use: [STANDARD]
  # Services follow Google's API guidelines instead: they return resources, and states have plain names.
  except: [ENUM_VALUE_PREFIX, RPC_REQUEST_RESPONSE_UNIQUE, RPC_RESPONSE_STANDARD_NAME, SERVICE_SUFFIX]
