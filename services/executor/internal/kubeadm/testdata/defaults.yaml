name: prod
kubernetes: 1.34.3
controlPlane:
  - {address: 203.0.113.11, privateAddress: 10.0.0.11, name: cp1}
