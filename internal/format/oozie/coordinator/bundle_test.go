package coordinator

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

func TestBundle(t *testing.T) {
	root := parse(t, "b.xml", `<bundle-app xmlns="uri:oozie:bundle:0.2" name="b-${env}">
		<parameters>`+property("env", "dev")+property("second", "")+`</parameters>
		<controls><kick-off-time>${kick}</kick-off-time></controls>
		<coordinator name="one" critical="true"><app-path>/${bundle:conf('user.name')}/c</app-path>
			<configuration>`+property("env", "${env}-1")+`</configuration></coordinator>
		<coordinator name="${second}" enabled="${env eq 'prod'}"><app-path>/c</app-path></coordinator>
	</bundle-app>`)
	given := job.Properties{job.UserName: "ann", job.BundlePath: "/b", "second": "two", "kick": tenth}

	var report job.Report
	b := ReadBundle(root, given, &report)
	require.NotNil(t, b, report.Errors)
	assert.Equal(t, "b-dev", b.Name)
	assert.Equal(t, at(tenth), b.KickOff)
	one, two := b.Coordinators[0], b.Coordinators[1]
	assert.Equal(t, job.Properties{job.UserName: "ann", job.CoordinatorPath: "/ann/c", "second": "two", "kick": tenth, "env": "dev-1"}, one.Properties)
	assert.Equal(t, []any{"one", true, "/ann/c", 4}, []any{one.Name, one.Enabled, one.AppPath, one.AppPathAt.Line})
	assert.Equal(t, []any{"two", false, "dev"}, []any{two.Name, two.Enabled, two.Properties["env"]})

	for change, want := range map[[2]string]problemCase{
		{"second", "one"}: {place: "b.xml:6", holds: "line 4", ending: "(E1304 in E1310)"},
		{"second", ""}:    {place: "b.xml:2", holds: "second", ending: "(E0738)"},
		{"kick", "now"}:   {place: "b.xml:3", holds: "not a time", ending: "(E1301)"},
		{"kick", ""}:      {place: "b.xml:3", holds: "no property kick", ending: "(E1004)"},
	} {
		changed, report := job.Merge(given), job.Report{}
		changed[change[0]] = change[1]
		assert.Nil(t, ReadBundle(root, changed, &report))
		want.assertOnly(t, report.Errors)
	}
}
