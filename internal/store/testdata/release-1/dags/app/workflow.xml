<workflow-app xmlns="uri:oozie:workflow:0.5" xmlns:sla="uri:oozie:sla:0.2" name="main">
  <start to="call"/>
  <action name="call" retry-max="1" retry-interval="1">
    <sub-workflow><app-path>${nameNode}/apps/app/child</app-path><propagate-configuration/></sub-workflow>
    <ok to="end"/>
    <error to="fail"/>
    <sla:info>
      <sla:nominal-time>2026-01-05T00:00Z</sla:nominal-time>
      <sla:should-start>10</sla:should-start>
      <sla:should-end>30</sla:should-end>
      <sla:alert-events>start_miss,end_miss</sla:alert-events>
      <sla:alert-contact>ops@example.com</sla:alert-contact>
    </sla:info>
  </action>
  <kill name="fail"><message>failed</message></kill>
  <end name="end"/>
</workflow-app>
