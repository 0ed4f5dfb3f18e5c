{"method": "grid", "parameters": {"rac.lambda": {"values": [0.2, 0.5, 0.8]}}}
