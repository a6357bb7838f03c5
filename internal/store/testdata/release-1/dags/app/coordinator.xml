<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="daily" frequency="${coord:days(1)}"
    start="2026-01-05T00:00Z" end="2026-01-07T00:00Z" timezone="UTC">
  <controls><execution>LIFO</execution><throttle>3</throttle></controls>
  <datasets>
    <dataset name="in" frequency="${coord:days(1)}" initial-instance="2026-01-01T00:00Z" timezone="UTC">
      <uri-template>file:///data/${YEAR}${MONTH}${DAY}</uri-template>
    </dataset>
  </datasets>
  <input-events><data-in name="in" dataset="in"><instance>${coord:current(0)}</instance></data-in></input-events>
  <action><workflow><app-path>${nameNode}/apps/app</app-path></workflow></action>
</coordinator-app>
