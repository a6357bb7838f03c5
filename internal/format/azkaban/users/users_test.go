package users

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

const sample = `<azkaban-users>
  <user username="李雷" password=" a&amp;b 密" roles="ops, viewer" groups="etl, etl,bi" email="li@example.com"/>
  <group name="etl" roles="viewer"/>
  <role name="viewer" permissions="READ"/><role name="ops" permissions="READ, EXECUTE"/>
</azkaban-users>`

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	encoded := func(e encoding.Encoding, label string) string {
		text, err := e.NewEncoder().String(`<?xml version="1.0" encoding="` + label + `"?>` + sample)
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"plain": sample, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"GBK": encoded(simplifiedchinese.GBK, "GBK"), "UTF-16": encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16"),
	} {
		assert.Equal(t, &Directory{
			Users: []User{{
				At: dag.Position{File: "u.xml", Line: 2}, Name: "李雷", Password: " a&b 密", Email: "li@example.com",
				Groups: []models.GroupName{"etl", "bi"}, Roles: []models.Role{models.RoleExecute, models.RoleRead},
			}},
			Groups: []Group{{At: dag.Position{File: "u.xml", Line: 3}, Name: "etl", Roles: []models.Role{models.RoleRead}}},
		}, Read("u.xml", strings.NewReader(text)), name)
	}
}

func TestWhatIsNotCarriedOverIsNamed(t *testing.T) {
	d := Read("u.xml", strings.NewReader(`<azkaban-users>
<user username="ann" roles="boss"/>
<user username="ann" roles="boss,gone" proxy="hdfs"/>
<role name="boss" permissions="admin,CREATEPROJECTS"/>
<usr/>
</azkaban-users>`))
	require.Len(t, d.Users, 1)
	assert.Empty(t, d.Users[0].Roles)
	require.Len(t, d.Warnings, 6)
	for i, want := range []string{
		"u.xml:3: user ann replaces the one at line 2", `u.xml:3: ann has the role "gone"`, "u.xml:3: the proxy users",
		`u.xml:4: "admin" is no permission`, "u.xml:4: CREATEPROJECTS is not carried over", "u.xml:5: <usr> is passed over",
	} {
		assert.Contains(t, d.Warnings[i].String(), want)
	}
}

func TestAnErrorNamesItsLineAndNoPassword(t *testing.T) {
	for text, want := range map[string]string{
		"":           "u.xml:1: the file holds no XML",
		"\n<beans/>": "u.xml:2: there is no <azkaban-users>",
		"<azkaban-users>\n<user password='x'/></azkaban-users>":                                                        "u.xml:2: this user has no username",
		"<azkaban-users>\n<user password='a&secret'/>":                                                                 "u.xml:2: an & begins no known entity",
		"<azkaban-users>\n<user password='secret\xff'/>":                                                               "u.xml:2: this is not UTF-8 text",
		"<azkaban-users>\n<user username='a'>\n</azkaban-users>":                                                       "u.xml:3: element <user> closed by </azkaban-users>",
		"<azkaban-users>\n<user username='a'/>":                                                                        "u.xml:2: unexpected EOF",
		"<azkaban-users>" + strings.Repeat(" ", MaxFileSize):                                                           "u.xml: the file is larger than 8.0 MiB",
		`<!DOCTYPE a [<!ENTITY secret SYSTEM "other.txt">]><azkaban-users><user username="&secret;"/></azkaban-users>`: "no known entity",
	} {
		errs := Read("u.xml", strings.NewReader(text)).Errors
		require.Len(t, errs, 1, want)
		assert.Contains(t, errs[0].String(), want)
		assert.NotContains(t, errs[0].String(), "secret")
	}
}
