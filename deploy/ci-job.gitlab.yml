# A sample GitLab CI job that gates a change on a corpus. SHADERD_IMAGE is an image built from Containerfile,
# and the baseline comes from: shaderctl replay corpus --save-baseline baseline.json

replay-shaders:
  image: $SHADERD_IMAGE
  parallel: 4
  script:
    - >
      shaderctl replay corpus
      --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
      --baseline baseline.json --fail-on failure,size
      --junit replay.xml
  artifacts:
    when: always
    reports:
      junit: replay.xml
