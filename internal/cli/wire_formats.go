package cli

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// formatSettings are the settings of every command that reads or runs Azkaban projects or Oozie applications.
var formatSettings = []string{"azkaban-properties", "azkaban-types", "oozie-paths"}

// withFormatSettings adds formatSettings to a client command, whose in-process API needs them when there is no
// --server.
func (a *app) withFormatSettings(command *cobra.Command) *cobra.Command {
	a.declare(command.Flags(), formatSettings...)
	return command
}

// readFormatSettings builds s.azkaban and s.oozie from the formats' settings.
func (s *settings) readFormatSettings() (err error) {
	if s.azkaban = azkaban.DefaultSite(); s.azkabanProperties != "" {
		if s.azkaban, err = azkaban.ReadSite(s.azkabanProperties); err != nil {
			return fmt.Errorf("--azkaban-properties (TIDEWAY_AZKABAN_PROPERTIES): %w", err)
		}
	}
	s.azkaban.Types = s.azkabanTypes

	s.oozie.Paths = map[string]string{}
	for prefix, folder := range s.ooziePaths {
		if !strings.Contains(prefix, "://") || folder == "" {
			return fmt.Errorf("--oozie-paths (TIDEWAY_OOZIE_PATHS): write %.100q as in hdfs://namenode:8020/data=/mnt/data", prefix+"="+folder)
		}
		if s.oozie.Paths[prefix], err = filepath.Abs(folder); err != nil {
			return err
		}
	}
	s.oozie.DagFolder, err = filepath.Abs(s.dags)
	return err
}

// formats returns every file format. A new format is added here.
func (s *settings) formats() []dag.Format { return s.formatsGiven(nil) }

// formatsGiven returns every file format. properties holds the values of --param, for Oozie applications to read.
func (s *settings) formatsGiven(properties map[string]string) []dag.Format {
	return []dag.Format{yaml.Format{}, azkaban.Format{Site: s.azkaban}, oozie.Format{Site: s.oozie, Given: properties}}
}

// languages returns the expression languages of all formats.
func (s *settings) languages() dag.Languages {
	languages := template.Languages()
	maps.Copy(languages, azkaban.Languages(s.azkaban))
	maps.Copy(languages, oozie.Languages(s.oozie))
	return languages
}

// formatSteps returns the built-in steps that the formats add.
func formatSteps() []step.Extra {
	return append(oozie.Steps(), step.Extra{Name: azkaban.JobStep, Run: azkaban.RunJob})
}
