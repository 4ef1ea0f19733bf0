version: "2"

run:
  build-tags: [lab, browser]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - nilerr
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    # Imports run one way: events <- machines <- services/controller <- cmd.
    depguard:
      rules:
        events:
          files: ["**/events/**"]
          deny:
            - pkg: github.com/pawl/pawl/machines
            - pkg: github.com/pawl/pawl/services
            - pkg: github.com/pawl/pawl/cmd
        machines:
          files: ["**/machines/**", "!$test"]
          list-mode: strict
          allow:
            - cmp$
            - context$
            - encoding/json$
            - errors$
            - fmt$
            - maps$
            - reflect$
            - slices$
            - strconv$
            - strings$
            - time$
            - unicode/utf8$
            - github.com/looplab/fsm$
            - github.com/pawl/pawl/events$
            - github.com/pawl/pawl/events/desired$
            - github.com/pawl/pawl/events/fitness$
            - github.com/pawl/pawl/machines/internal/
            - github.com/pawl/pawl/machines/rollouts$
        # Within the machines, what is known comes before what is allowed, and that before what is wanted.
        facts:
          files: ["**/machines/internal/facts/**"]
          list-mode: lax
          deny:
            - pkg: github.com/pawl/pawl/machines
        guard:
          files: ["**/machines/internal/guard/**"]
          list-mode: lax
          allow:
            - github.com/pawl/pawl/machines/internal/facts$
          deny:
            - pkg: github.com/pawl/pawl/machines
        drift:
          files: ["**/machines/internal/drift/**"]
          list-mode: lax
          allow:
            - github.com/pawl/pawl/machines/internal/facts$
          deny:
            - pkg: github.com/pawl/pawl/machines
        steps:
          files: ["**/machines/internal/steps/**"]
          list-mode: lax
          allow:
            - github.com/pawl/pawl/machines/internal/facts$
            - github.com/pawl/pawl/machines/internal/guard$
            - github.com/pawl/pawl/machines/internal/drift$
          deny:
            - pkg: github.com/pawl/pawl/machines
        ops:
          files: ["**/machines/internal/ops/**"]
          list-mode: lax
          allow:
            - github.com/pawl/pawl/machines/internal/facts$
            - github.com/pawl/pawl/machines/internal/drift$
            - github.com/pawl/pawl/machines/internal/steps$
          deny:
            - pkg: github.com/pawl/pawl/machines
        preflight:
          files: ["**/machines/internal/preflight/**"]
          list-mode: lax
          allow:
            - github.com/pawl/pawl/machines/internal/facts$
            - github.com/pawl/pawl/machines/internal/guard$
            - github.com/pawl/pawl/machines/internal/drift$
            - github.com/pawl/pawl/machines/internal/ops$
          deny:
            - pkg: github.com/pawl/pawl/machines
        status:
          files: ["**/machines/internal/status/**"]
          list-mode: lax
          allow:
            - github.com/pawl/pawl/machines/internal/facts$
            - github.com/pawl/pawl/machines/internal/drift$
          deny:
            - pkg: github.com/pawl/pawl/machines
        controller:
          files: ["**/services/controller/**"]
          deny:
            - pkg: github.com/pawl/pawl/services/
              desc: services meet only on NATS
        probe:
          files: ["**/services/probe/**"]
          deny:
            - pkg: github.com/pawl/pawl/machines
            - pkg: github.com/pawl/pawl/services/controller
            - pkg: github.com/pawl/pawl/services/executor
        executor:
          files: ["**/services/executor/**", "**/services/internal/**"]
          deny:
            - pkg: github.com/pawl/pawl/machines
            - pkg: github.com/pawl/pawl/services/controller
            - pkg: github.com/pawl/pawl/services/probe
        cloud:
          files: ["**/services/cloud/**"]
          deny:
            - pkg: github.com/pawl/pawl/machines
            - pkg: github.com/pawl/pawl/services/controller
            - pkg: github.com/pawl/pawl/services/probe
            - pkg: github.com/pawl/pawl/services/executor
        product:
          files: ["!**/integration/**"]
          deny:
            - pkg: github.com/pawl/pawl/integration
              desc: the product knows nothing of the lab
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|After|Sleep|Tick|NewTimer|NewTicker)$
          msg: the machines have no clock
        - pattern: ^events\.StepStarted$
          msg: only a permit of the guard starts a step
        - pattern: ^facts\.(State|Node|Blocker\.Subject)$
          msg: the guard reads only current evidence
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^machines/
      - linters: [forbidigo]
        text: only a permit
        path-except: ^machines/internal/(run|ops|preflight)/
      - linters: [forbidigo]
        text: only current evidence
        path-except: ^machines/internal/guard/
      # Nothing outside the machines sees these names, and a comment on the plain ones would only repeat them.
      - linters: [revive]
        text: "^exported: (exported|comment on exported)"
        path: ^machines/internal/

formatters:
  enable: [gofmt]
