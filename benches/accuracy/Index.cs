// Writes a SCIP index of a folder of C#, with the compiler that the .NET SDK holds and no package.
// It is compiled against that SDK's Microsoft.CodeAnalysis assemblies.
//
// usage: Index FOLDER OUT.scip [SYMBOL...]      the symbols are those that `#if` sees

using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

string root = args[0];
var options = new CSharpParseOptions(LanguageVersion.Preview, preprocessorSymbols: args.Skip(2));
SyntaxTree[] trees = Directory.GetFiles(root, "*.cs", SearchOption.AllDirectories)
    .Select(path => CSharpSyntaxTree.ParseText(File.ReadAllText(path), options, Path.GetRelativePath(root, path)))
    .ToArray();
string[] implied = ["System", "System.Collections.Generic", "System.IO", "System.Linq", "System.Threading.Tasks"];
SyntaxTree usings = CSharpSyntaxTree.ParseText(string.Concat(implied.Select(it => $"global using {it};")), options);
IEnumerable<MetadataReference> runtime = ((string)AppContext.GetData("TRUSTED_PLATFORM_ASSEMBLIES")!)
    .Split(Path.PathSeparator)
    .Select(path => MetadataReference.CreateFromFile(path));
var library = new CSharpCompilationOptions(OutputKind.DynamicallyLinkedLibrary, allowUnsafe: true);
var compilation = CSharpCompilation.Create("project", [.. trees, usings], runtime, library);

var numbers = new Dictionary<ISymbol, int>(SymbolEqualityComparer.Default);
using Stream index = File.Create(args[1]);
foreach (SyntaxTree tree in trees)
{
    SemanticModel model = compilation.GetSemanticModel(tree);
    IEnumerable<byte> occurrences = tree.GetRoot().DescendantTokens()
        .Where(token => token.IsKind(SyntaxKind.IdentifierToken) && token.Text != "var")
        .SelectMany(token => Occurrence(model, token));
    index.Write(Field(2, [.. Field(1, Encoding.UTF8.GetBytes(tree.FilePath)), .. occurrences]));
}

byte[] Occurrence(SemanticModel model, SyntaxToken token)
{
    SyntaxNode name = token.Parent!;
    ISymbol? declared = name is SimpleNameSyntax ? null : model.GetDeclaredSymbol(name);
    SyntaxNode whole = name.Parent is QualifiedNameSyntax path && path.Right == name ? path : name;
    SyntaxNode asked = whole.Parent is ObjectCreationExpressionSyntax creation ? creation : name;
    if ((declared ?? model.GetSymbolInfo(asked).Symbol) is not ISymbol symbol)
    {
        return [];
    }
    FileLinePositionSpan span = token.GetLocation().GetLineSpan();
    int[] range = [span.StartLinePosition.Line, span.StartLinePosition.Character, span.EndLinePosition.Character];
    byte[] role = declared is null ? [] : [3 << 3, 1];
    byte[] text = Encoding.UTF8.GetBytes(Name(symbol));
    return Field(2, [.. Field(1, [.. range.SelectMany(Varint)]), .. Field(2, text), .. role]);
}

string Name(ISymbol used)
{
    ISymbol symbol = ((used as IMethodSymbol)?.ReducedFrom ?? used).OriginalDefinition;
    numbers.TryAdd(symbol, numbers.Count);
    int number = numbers[symbol];
    string package = symbol.Locations.Any(it => it.IsInSource) ? "own . own/" : "other . other/";
    return symbol switch
    {
        INamespaceSymbol => $"roslyn nuget {package}n{number}/",
        INamedTypeSymbol => $"roslyn nuget {package}`{symbol.Name}-{number}`#",
        IMethodSymbol { MethodKind: MethodKind.Constructor } => $"{Name(symbol.ContainingType)}`.ctor`(+{number}).",
        IMethodSymbol or IPropertySymbol or IFieldSymbol or IEventSymbol when symbol.ContainingType is not null =>
            $"{Name(symbol.ContainingType)}`{symbol.Name}-{number}`.",
        _ => $"local {number}",
    };
}

// A length-delimited field of a Protobuf message.
static byte[] Field(int number, byte[] content) => [(byte)(number << 3 | 2), .. Varint(content.Length), .. content];

static byte[] Varint(int value) => value < 128 ? [(byte)value] : [(byte)(value | 128), .. Varint(value >> 7)];
