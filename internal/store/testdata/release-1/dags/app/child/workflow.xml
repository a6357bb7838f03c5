<workflow-app xmlns="uri:oozie:workflow:0.5" name="child">
  <start to="say"/>
  <action name="say">
    <shell xmlns="uri:oozie:shell-action:0.3">
      <job-tracker>none</job-tracker><name-node>file:///</name-node><exec>echo</exec><argument>hello</argument>
    </shell>
    <ok to="end"/>
    <error to="fail"/>
  </action>
  <kill name="fail"><message>failed</message></kill>
  <end name="end"/>
</workflow-app>
