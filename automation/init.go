package automation

import (
	"crypto/rand"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
)

//go:embed scaffold
var scaffold embed.FS

var notInName = regexp.MustCompile(`[^\w.-]+`)

// Init makes a project in dir that previews as it is. It overwrites nothing. If no state backend is
// configured it sets up a local one, with a generated passphrase.
func Init(dir, stack string) (*Result, error) {
	result := &Result{Stack: stack}
	err := initialise(dir, result)
	result.Error = AsError(err)
	if err != nil {
		return result, result.Error
	}
	return result, nil
}

func initialise(dir string, result *Result) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := checkStackName(result.Stack); err != nil {
		return err
	}
	folder := &decode.Folder{Dir: dir}
	if name, err := folder.Find("Pulumi"); name != "" || err != nil {
		return problem.Errorf("%s already holds a Pulumi project; truce preview works on it as it is", dir)
	}
	data := struct {
		Name, Stack string
		Local       bool
	}{strings.Trim(notInName.ReplaceAllString(filepath.Base(dir), "-"), "-."), project.ShortName(result.Stack), project.AmbientBackend() == ""}
	if data.Name == "" {
		data.Name = "services"
	}
	templates := template.Must(template.ParseFS(scaffold, "scaffold/*"))
	render := func(name string) string {
		var text strings.Builder
		_ = templates.ExecuteTemplate(&text, name, data)
		return text.String()
	}
	files := [][2]string{{"Pulumi.yaml", render("project.tmpl")}, {"stacks/" + data.Stack + ".yaml", render("stack.tmpl")}, {"policy.yaml", render("policy.tmpl")}}
	for _, kind := range SchemaKinds {
		schema, err := Schema(kind)
		if err != nil {
			return err
		}
		files = append(files, [2]string{"schemas/" + kind + ".json", string(schema)})
	}
	for _, launcher := range project.Launchers {
		files = append(files, [2]string{launcher.Name, launcher.Text})
	}
	if data.Local {
		files = append(files, [2]string{project.LocalFolder + "/.gitignore", "*\n!.gitignore\n"}, [2]string{project.PassphraseFile, rand.Text() + "\n"})
	}
	for _, file := range files {
		if err := writeNew(folder, file[0], file[1], result); err != nil {
			return err
		}
	}
	result.Notes = append(result.Notes, strings.Split(strings.TrimSpace(render("next.tmpl")), "\n")...)
	return nil
}

func writeNew(folder *decode.Folder, name, text string, result *Result) error {
	path, mode := folder.Path(name), os.FileMode(0o644)
	if name == project.PassphraseFile {
		mode = 0o600
	} else if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	if _, err := os.Stat(path); err == nil {
		result.Notes = append(result.Notes, "kept "+name)
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("making the project: %w", err)
	}
	result.Notes = append(result.Notes, "wrote "+name)
	return os.WriteFile(path, []byte(text), mode)
}
